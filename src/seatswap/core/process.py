"""Settings for a process that is the command's own. The library leaves its host's alone."""

import atexit
import ctypes
import gc
import os
import sys

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8


def tune() -> None:
    gc.set_threshold(400_000)  # imports make many objects and no garbage
    atexit.register(gc.freeze)  # nor is it worth looking for any on the way out
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # or its idle threads spin
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # Freed arrays stay in one pool for all threads. Fresh pages cost more than most sums do.
        mallopt(M_ARENA_MAX, 1)
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 256 << 20)
