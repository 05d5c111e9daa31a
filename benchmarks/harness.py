"""What the benchmarks share: timing a call or a whole process, and the row of results."""

import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

SEATSWAP = [sys.executable, "-m", "seatswap"]
PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"
# A process inherits its parent's peak memory, so a small one starts it.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as figures:
    print(time.perf_counter() - start, usage.ru_maxrss / 1024, file=figures)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass
class Row:
    case: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    note: str = ""


def timed(call, repeats=3):
    """The best wall time of a few calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def timed_process(command, repeats=3, **options):
    """The best wall time of a whole process, and its peak memory in MB."""
    runs = []
    for _ in range(repeats):
        with tempfile.NamedTemporaryFile("r") as figures:
            launch = [sys.executable, "-S", "-c", LAUNCHER, figures.name, *map(str, command)]
            subprocess.run(launch, check=True, **{"stdout": subprocess.DEVNULL} | options)
            runs.append([*map(float, figures.read().split())])
    return min(seconds for seconds, _ in runs), max(peak for _, peak in runs)
