import codecs

import pytest

from plylab.core.errors import BadInput
from plylab.experiment.file import packaged_experiments, read_experiment
from plylab.experiment.spec import ExperimentSpec

CLEAN = """\
name = "café"
pairs = 2

[[agents]]
name = "a"
model = "sim/club"
tools = true

[[agents]]
name = "b"
player = "random"
"""


def read(tmp_path, content):
    path = tmp_path / "pilot.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_experiment(str(path)).spec


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("pairs = 2", "pair = 2", "pair: unknown key. Did you mean pairs?"),
        ("pairs = 2", 'pairs = "2"', "pairs: must be a whole number, without quotes"),
        ("pairs = 2", "pairs = 0", "pairs: must be greater than or equal to 1, not 0"),
        ("pairs = 2", "pairs = 999999", "Lower pairs"),
        ("pairs = 2", "total_usd = 2", "total_usd: this key belongs under [budget]"),
        ("pairs = 2", "[budget]\ntotal_usd = nan", "budget.total_usd: must be a finite number"),
        ("pairs = 2", "[budget]\ntotal_usd = $5", "Write a plain number"),
        ("tools = true", "memroy = true", "agent 'a': memroy: unknown key. Did you mean memory?"),
        ("tools = true", "seed = 3", "belongs at the top of the file"),
        ("pairs = 2", "depth = 3", "belongs under [grading] or [adjudication] or [[agents]]"),
        ("pairs = 2", "evolution = true", "evolution: switch this on for each agent"),
        (
            "pairs = 2",
            "[grading]\ntools = true",
            "this key belongs under [[agents]]",
        ),
        ("tools = true", "grading = true", "under a [grading] header"),
        ("tools = true", "engine_checks = 1", "belongs under [tools]"),
        ("tools = true", "[agents.evolution]\nproposals = 2", "write evolution = true here"),
        ("tools = true", "tools = True", "in lower case"),
        ("tools = true", 'tools = ["books"]', 'Did you mean "book"?'),
        ("tools = true", "depth = 3", 'depth does not apply to player = "pipeline"'),
        ('"sim/club"', "sim/club", "Put text in quotes"),
        ('"sim/club"', "“sim/club”", "straight quotes"),
        ('"sim/club"', '"antropic/claude-haiku-4-5"', "anthropic"),
        ('"sim/club"', '"anthropic/claude-haiku-4-5"', "budget.total_usd is required"),
        ('"sim/club"', '"anthropic/claude-opus-4-7"\ntemperature = 0.5', "agent 'a': temperature"),
        ('model = "sim/club"', "", "agent 'a': model is missing"),
        ('"random"', '"rando"', 'Did you mean "random"?'),
        ('name = "b"', 'name = "a"', "2 agents have the name 'a'"),
        ('name = "b"', 'nam = "b"', "agent 2: nam: unknown key. Did you mean name?"),
        ('name = "b"', 'name = "b\\nc"', "on one line"),
    ],
)
def test_a_mistake_names_the_key_and_the_fix(tmp_path, old, new, said):
    with pytest.raises(BadInput) as refusal:
        read(tmp_path, CLEAN.replace(old, new))

    assert said in str(refusal.value)
    assert "pilot.toml" in str(refusal.value)


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(" = ", "\u00a0= ").encode(),
    ],
    ids=["bom and crlf", "utf-16", "windows-1252", "no-break spaces"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    assert read(tmp_path, saved) == read(tmp_path, CLEAN)


def test_an_oversized_file_is_refused(tmp_path):
    with pytest.raises(BadInput, match="over 1 MB"):
        read(tmp_path, CLEAN + "#" * 2**20)


def test_a_key_pasted_in_place_of_its_variable_is_not_repeated(tmp_path):
    entry = '[providers.x]\napi = "openai"\nbase_url = "http://x"\napi_key_env = "sk-secret"\n'

    with pytest.raises(BadInput, match="api_key_env") as refusal:
        read(tmp_path, CLEAN + entry)

    assert "sk-secret" not in str(refusal.value)


def test_a_misspelt_name_suggests_the_packaged_experiment():
    with pytest.raises(BadInput, match=r"Did you mean quickstart\?"):
        read_experiment("quikstart")


@pytest.mark.parametrize("name", packaged_experiments())
def test_a_packaged_experiment_reads_and_survives_storage(name):
    spec = read_experiment(name, budget_usd=5).spec

    assert spec.name == name
    assert ExperimentSpec.model_validate(spec.stored()) == spec
