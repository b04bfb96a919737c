"""The container images that the project names can be had by a new user."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_image_is_pinned_to_a_minor_version_or_a_dated_release():
    text = (ROOT / "docker-compose.yml").read_text() + (ROOT / "Dockerfile").read_text()
    images = re.findall(r"^(?: +image:|FROM) (\S+)", text, re.MULTILINE)

    assert len(images) >= 10
    assert [image for image in images if not re.search(r":(\d+\.\d+|RELEASE\.\d{4}-)", image)] == []
    assert [image for image in images if "minio/" in image] == []
