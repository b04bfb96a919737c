"""One target under atheris: `python -m tests.fuzz.guided TARGET SECONDS FOLDER`."""

import sys
from pathlib import Path

import atheris

LONGEST_INPUT = 4096
HANG_S = 10


def main(name, seconds, folder):
    with atheris.instrument_imports(include=["plylab"]):
        from tests.fuzz.targets import TARGETS

    target, corpus, words = TARGETS[name], Path(folder, name), Path(folder, f"{name}.words")
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in target.words)
    words.write_text("".join(f'"{word}"\n' for word in escaped))
    options = {
        "max_total_time": seconds,
        "max_len": LONGEST_INPUT,
        "timeout": HANG_S,
        "dict": words,
        "artifact_prefix": f"{corpus}-",
        "verbosity": 0,
        "print_final_stats": 1,
    }
    flags = [f"-{option}={value}" for option, value in options.items()]
    atheris.Setup([sys.argv[0], str(corpus), *flags], target.check)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
