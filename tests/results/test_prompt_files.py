import json
import tomllib
from dataclasses import fields

from hypothesis import example, given
from hypothesis import strategies as st

from plylab.exchange.prompt_files import prompts_json, prompts_toml
from plylab.results.lineage import Generation


@given(st.text() | st.text("\"'\\\n\r\t u\x7f\x1b\x9b#"))
@example('\n"""ends in a quote and a backslash"\\')
def test_any_text_survives_both_formats(text):
    prompts = {"plan": {"instructions": text, "reply": text + "\n", "version": 2}}
    known = {"agent": text, "number": 1, "simulated": True, "prompts": prompts}
    generation = Generation(**dict.fromkeys(field.name for field in fields(Generation)) | known)

    toml = prompts_toml(generation)

    expected = {"agent": text, "generation": 1, "simulated": True, "prompts": prompts}
    expected |= {"format": "plylab-prompts", "version": 1}
    assert tomllib.loads(toml) == json.loads(prompts_json(generation)) == expected
    assert not set(toml) & set("\x1b\x9b\r")
