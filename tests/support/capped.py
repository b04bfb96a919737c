"""Child processes with little memory, and input that would need far more."""

import resource
import struct
import subprocess
import sys
import zlib
from functools import cache

CAP = 512 * 10**6
# Each thread of these libraries reserves memory, and they start one for each core.
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
_BLOCK = 2**24


def _cap():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))


# Keywords for `cli` and `cli.start`.
CAPPED = {"preexec_fn": _cap, "env": ONE_THREAD}


def capped_python(code, *arguments, env):
    """The lines that the code prints. It must succeed."""
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        env={**env, **ONE_THREAD},
        preexec_fn=_cap,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@cache
def _deflated():
    """A gigabyte of spaces in a megabyte, as one block repeated, with its checksum and size."""
    block, packer = b" " * _BLOCK, zlib.compressobj(wbits=-15)
    packed = packer.compress(block) + packer.flush(zlib.Z_FULL_FLUSH)
    checksum = 0
    for _ in range(64):
        checksum = zlib.crc32(block, checksum)
    return packed * 64 + packer.flush(), checksum, 64 * _BLOCK


def gzip_of_a_gigabyte():
    data, checksum, size = _deflated()
    return b"\x1f\x8b\x08" + bytes(7) + data + struct.pack("<II", checksum, size)


def zip_of_a_gigabyte(name, *, claims=None, method=8, listed=1):
    """One member, whose header `claims` a size, and which the directory lists so many times."""
    data, checksum, size = _deflated()
    name = name.encode()
    facts = struct.pack(
        "<HHHIIIIHH", 20, 0, method, 0, checksum, len(data), claims or size, len(name), 0
    )
    member = b"PK\3\4" + facts + name + data
    directory = (b"PK\1\2\x14\0" + facts + bytes(14) + name) * listed
    end = struct.pack("<4xHHIIH", 1, 1, len(directory), len(member), 0)
    return member + directory + b"PK\5\6" + end
