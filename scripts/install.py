"""Sets up a checkout: `.venv` from the lock, then the system programs that are asked for.

Usage: install.py [dev] [fuzz] [stockfish] [chromium], or install.py uv for the installer alone.
Uses only the standard library, never asks a question, and does nothing when all is in place.
"""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
UV = VENV / "bin" / "uv"
LOCK = "requirements.lock"
INPUTS = ("pyproject.toml", LOCK, "package-lock.json", "hatch_build.py")

SYSTEM_PATIENCE_S = 600
PROGRAM_FOLDERS = ("/usr/games", "/usr/local/games", "/opt/homebrew/bin", "/usr/local/bin")
CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")

Command = list[str | Path]


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run(
    command: Command,
    *,
    quiet: bool = False,
    env: dict[str, str] | None = None,
    timeout: float | None = None,
) -> bool:
    try:
        return not subprocess.run(
            command,
            cwd=ROOT,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL if quiet else sys.stderr,
            stderr=subprocess.DEVNULL if quiet else None,
            timeout=timeout,
            check=False,
        ).returncode
    except (OSError, subprocess.TimeoutExpired):
        return False


def stamped(name: str, value: str) -> bool:
    stamp = VENV / f"{name}.stamp"
    return stamp.is_file() and stamp.read_bytes() == os.fsencode(value)


def stamp(name: str, value: str) -> None:
    (VENV / f"{name}.stamp").write_bytes(os.fsencode(value))


def apt_install(package: str) -> bool:
    if not shutil.which("apt-get"):
        return False
    apt: Command = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    apt += ["-o", "DPkg::Lock::Timeout=60"]
    if os.geteuid() != 0:
        # With -n, sudo fails where it would ask for a password.
        if not run(["sudo", "-n", "true"], quiet=True, timeout=20):
            return False
        apt = ["sudo", "-n", *apt]
    say(f"Installing {package} with apt...")
    install = [*apt, "install", "-y", "--no-install-recommends", package]
    if run(install, quiet=True, timeout=SYSTEM_PATIENCE_S):
        return True
    # A new machine has no package lists. One broken source fails the update, but not the install.
    run([*apt, "update"], quiet=True, timeout=120)
    return run(install, quiet=True, timeout=SYSTEM_PATIENCE_S)


def brew_install(package: str) -> bool:
    if not (brew := find("brew")):
        return False
    say(f"Installing {package} with Homebrew...")
    env = {"HOMEBREW_NO_AUTO_UPDATE": "1", "NONINTERACTIVE": "1"}
    return run([brew, "install", package], env=env, timeout=SYSTEM_PATIENCE_S)


def find(program: str) -> str | None:
    return shutil.which(program, path=os.pathsep.join([*os.get_exec_path(), *PROGRAM_FOLDERS]))


def ensure_stockfish() -> None:
    if os.environ.get("STOCKFISH_PATH") or find("stockfish"):
        return
    if not stamped("stockfish", "failed") and (
        apt_install("stockfish") or brew_install("stockfish")
    ):
        return
    # A failed attempt is slow, so it is not repeated on every `make`.
    stamp("stockfish", "failed")
    say(
        "Stockfish is missing and could not be installed, so there are no engine players, grades "
        "or evolution, and their tests are skipped. Games are still played.\nTo add it: "
        "`sudo apt-get install stockfish`, `brew install stockfish`, or set STOCKFISH_PATH."
    )


def ensure_chromium() -> None:
    if any(map(find, CHROMIUM_NAMES)):
        return
    if not stamped("chromium", "failed") and apt_install("chromium"):
        return
    stamp("chromium", "failed")
    say("Chromium is missing and could not be installed, so the browser tests are skipped.")


def ensure_venv() -> None:
    """Make `.venv`, or make it again if its Python is gone or the checkout has moved."""
    moved = (VENV / "place.stamp").exists() and not stamped("place", str(ROOT))
    works = run([PYTHON, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"], quiet=True)
    if moved or not works:
        say("Creating .venv...")
        if not run([sys.executable, "-m", "venv", "--clear", "--without-pip", VENV]):
            sys.exit(f"Could not create {VENV}. Check that the folder can be written to.")
    stamp("place", str(ROOT))


def find_pip() -> Command | None:
    """A pip that installs into `.venv`. Debian's Python comes without ensurepip."""
    own: Command = [PYTHON, "-m", "pip"]
    ensurepip: Command = [PYTHON, "-m", "ensurepip"]
    if run([*own, "--version"], quiet=True) or run(ensurepip, quiet=True):
        return own
    borrowed: Command = [sys.executable, "-m", "pip", "--python", PYTHON]
    if run([*borrowed, "list"], quiet=True):
        return borrowed
    package = f"python{sys.version_info.major}.{sys.version_info.minor}-venv"
    if not shutil.which("uv") and apt_install(package) and run(ensurepip, quiet=True):
        return own
    return None


def ensure_uv(pip: Command | None) -> bool:
    """uv installs the lock several times faster than pip."""
    pinned = re.search(r"^uv==\S+", read(LOCK).decode(), re.MULTILINE)
    wanted = pinned[0] if pinned else "uv"
    if UV.exists():
        return True
    if pip:
        return run([*pip, "install", "--quiet", "--disable-pip-version-check", wanted])
    if uv := shutil.which("uv"):
        return run([uv, "pip", "install", "--quiet", "--python", PYTHON, wanted])
    sys.exit(
        "This Python has neither pip nor ensurepip. Install one of them (on Debian and Ubuntu: "
        "`sudo apt-get install python3-venv`), then run make again."
    )


def mirror_for_uv(pip: Command | None) -> dict[str, str]:
    """uv does not read pip's settings, and a mirror named there may be the only way out."""
    if not pip or os.environ.keys() & {"UV_DEFAULT_INDEX", "UV_INDEX_URL"}:
        return {}
    listed = subprocess.run([*pip, "config", "list"], capture_output=True, text=True, check=False)
    found = re.findall(r"^(:env:|global|install)\.index-url='(.+)'$", listed.stdout, re.MULTILINE)
    mirrors = dict(found)
    mirror = mirrors.get(":env:") or mirrors.get("install") or mirrors.get("global")
    return {"UV_DEFAULT_INDEX": mirror} if mirror else {}


def read(name: str) -> bytes:
    path = ROOT / name
    return path.read_bytes() if path.exists() else b""


def ensure_packages(extras: list[str]) -> None:
    digest = hashlib.sha256(b"\0".join(map(read, INPUTS))).hexdigest()
    parts = ["runtime", *extras]
    if all(stamped(part, digest) for part in parts) and (VENV / "bin" / "plylab").exists():
        return
    say("Installing Plylab and its libraries into .venv...")
    pip = find_pip()
    project = f".[{','.join(['notebooks', *extras])}]"
    what: Command = ["--quiet", "--constraint", LOCK, "--editable", project]
    # Without bytecode, the first command would spend its first seconds compiling.
    with_uv: Command = [UV, "pip", "install", "--python", PYTHON, "--compile-bytecode"]
    with_uv += ["--reinstall-package", "plylab", *what]
    done = ensure_uv(pip) and run(with_uv, env=mirror_for_uv(pip))
    if not done and pip:
        say("Trying again with pip, which has its own settings for certificates and proxies...")
        done = run([*pip, "install", "--disable-pip-version-check", *what])
    if not done:
        sys.exit(
            "The installation failed; the cause is above. Check the network and run make again. "
            "After a change to pyproject.toml, run `make lock` first."
        )
    for part in parts:
        stamp(part, digest)


def main(wanted: list[str]) -> None:
    with Path(__file__).open("rb") as turn:
        # Two makes at once must not write into the same .venv.
        fcntl.flock(turn, fcntl.LOCK_EX)
        ensure_venv()
        if wanted == ["uv"]:
            sys.exit(not ensure_uv(find_pip()))
        ensure_packages([extra for extra in ("dev", "fuzz") if extra in wanted])
        if "stockfish" in wanted:
            ensure_stockfish()
        if "chromium" in wanted:
            ensure_chromium()


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
