"""A short, seeded run of what `make fuzz` does to the HTTP API."""

from tests.fuzz.api import check_api


def test_the_api_keeps_to_its_description(cli):
    few = ("--phases", "fuzzing", "--max-examples", "3", "--seed", "1")
    # A stream with no event in it can be told from a busy server only by a timeout.
    status, output = check_api(cli, *few, "--exclude-path", "/api/stream")

    assert status == 0, output
    assert "Test cases:" in output
