import pytest
import typer

from plylab.cli import init
from plylab.cli.options import Via, parse_dollars
from plylab.core.errors import BadInput
from plylab.experiment.file import packaged_experiments, read_experiment


@pytest.mark.parametrize("name", packaged_experiments())
def test_a_copy_reads_as_the_packaged_experiment_with_the_same_options(name, tmp_path):
    original = packaged_experiments()[name].read_text()
    via = Via.CLAUDE_CLI if '"anthropic/' in original else None

    init.command(name, tmp_path)
    init.command(name, tmp_path / "mine.toml", 12.5, via)

    assert (tmp_path / f"{name}.toml").read_text() == original
    copy = read_experiment(str(tmp_path / "mine.toml")).spec
    assert copy == read_experiment(name, budget_usd=12.5, via=via).spec
    assert copy.total_usd == 12.5
    assert not any("anthropic/" in (agent.model or "") for agent in copy.agents)


def test_init_lists_what_there_is_and_never_overwrites(tmp_path, capsys):
    mine = tmp_path / "demo.toml"
    mine.write_text("mine")

    init.command()
    with pytest.raises(BadInput, match="exists"):
        init.command("demo", mine)
    with pytest.raises(BadInput, match="Did you mean whitepaper"):
        init.command("white-paper", tmp_path)
    with pytest.raises(BadInput, match="Leave out --via"):
        init.command("local", tmp_path, via=Via.ANTHROPIC)

    listed = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert listed == list(packaged_experiments())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("typed", ["-1", "nan", "inf", "1,500", "", "1e99"])
def test_a_budget_must_be_a_plain_amount(typed):
    with pytest.raises(typer.BadParameter, match="like 25"):
        parse_dollars(typed)


async def test_the_whitepaper_needs_a_budget_once_and_then_keeps_it(cli, pool):
    refused = cli("run", "whitepaper")
    assert refused.returncode == 2
    assert "--budget" in refused.stderr and "$100 a day" in refused.stderr
    assert await pool.fetchval("SELECT count(*) FROM chess.experiments") == 0

    for options in (["--budget", "$7.50"], []):
        done = cli("submit", "whitepaper", "--via", "claude-cli", *options)

        assert done.returncode == 0, done.stderr
        assert await pool.fetchval("SELECT total_usd FROM chess.experiments") == 7.5
    assert await pool.fetchval("SELECT bool_and(model LIKE 'claude-cli/%') FROM chess.agents")


def test_a_packaged_name_says_so_when_a_copy_lies_beside_it(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    read_experiment("demo")
    init.command("demo")
    read_experiment("demo.toml")
    assert not caplog.messages

    read_experiment("demo")

    [warning] = caplog.messages
    assert warning == "Using the packaged experiment demo. For your file, write demo.toml."
