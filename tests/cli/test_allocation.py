"""A long-lived command gives freed memory back."""

import platform
import subprocess
import sys

import pytest

# Every freed block lies between two that are kept, where glibc would not let go of it.
PROGRAM = """
import time
import psutil
from plylab.cli import allocation

allocation.TRIM_EVERY_S = 0.05
allocation.tune_allocation()
blocks = [b"x" * size for _ in range(1000) for size in (100_000, 1000)]
full = psutil.Process().memory_info().rss
del blocks[::2]
while psutil.Process().memory_info().rss > full - 80e6:
    time.sleep(0.05)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's heap is trimmed")
def test_memory_freed_between_live_blocks_goes_back_to_the_system():
    assert subprocess.run([sys.executable, "-c", PROGRAM], timeout=30).returncode == 0
