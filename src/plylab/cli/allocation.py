"""Tune the garbage collector and malloc. Importing Plylab as a library changes neither."""

import ctypes
import gc
import sys
import threading
import time

TRIM_EVERY_S = 5
_M_ARENA_MAX = -8  # from glibc's malloc.h


def tune_allocation() -> None:
    """Call it before any thread starts."""
    # At the default of 700 objects, a busy worker spends a seventh of its time collecting.
    gc.set_threshold(10_000, 10, 10)
    # glibc holds on to what is freed, in a heap for each thread. A worker would grow by megabytes
    # for every thread that had once compressed a game, and a server by the gaps between buffers.
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.mallopt(_M_ARENA_MAX, 1)
        threading.Thread(target=_keep_trimming, args=(libc,), daemon=True).start()


def settle_server() -> None:
    """Call it once a server has loaded what it keeps."""
    # Otherwise an early visitor waits while the collector goes through all of that.
    gc.freeze()
    # Each page leaves cycles behind, and with that out of the way they are cheap to find sooner.
    gc.set_threshold(2000, 2, 2)


def _keep_trimming(libc: ctypes.CDLL) -> None:
    while True:
        time.sleep(TRIM_EVERY_S)
        libc.malloc_trim(ctypes.c_size_t(0))
