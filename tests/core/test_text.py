import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plylab.core.errors import BadInput
from plylab.core.text import decode

seeded = settings(derandomize=True, deadline=None, max_examples=60)


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"", ""),
        (b"a", "a"),
        (b"R\xe9ti said \x93no\x94", "Réti said “no”"),
        (b"\xef\xbb\xbfa\n\xef\xbb\xbfb\n", "a\nb\n"),
        (b"a\r\nb\rc\n\x1a", "a\nb\nc\n"),
        ("Réti\r\n".encode("utf-16"), "Réti\n"),
        ("a\x0cb\u2028c".encode(), "a\x0cb\u2028c"),
    ],
)
def test_saved_text_reads_as_it_was_typed(data, text):
    assert decode(data) == text


@seeded
@given(
    lines=st.lists(
        st.sampled_from(["Réti", "1. ♘f3 ½–½", "Север", "北 😀", "", "\t#"]), max_size=5
    ),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_encoding_and_line_ends_change_nothing(lines, encoding, newline):
    lines = ["first", *lines]

    assert decode((newline.join(lines) + newline).encode(encoding)) == "\n".join(lines) + "\n"


def test_other_encodings_are_refused_by_name():
    with pytest.raises(BadInput, match=r"^x\.toml is not text in .* Save it as UTF-8"):
        decode('name = "Север"'.encode("utf-32"), "x.toml")
