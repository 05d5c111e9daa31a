"""Spark.

`api.cross` with `default` on the colleague trial, whole process, on `local-cluster[2,1,4096]`, run
once. The log is one CSV file of 1,000 simulated users. The note gives the peak memory of the Python
driver, which grows only by the baselines. On one machine Spark only adds cost.
"""

import subprocess
import sys
import time

from bench_scale import QUICK, SPLIT, write
from harness import SEATSWAP, Row, timed_process

# The kernel's own figure: getrusage would report the peak of the process that started this one.
DRIVER = f"""
import sys
from seatswap import api
options = dict(split="{SPLIT}", detectors=["default"], trial="colleagues")
api.cross(sys.argv[1], spark="local-cluster[2,1,4096]", **options)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def run(scratch):
    for events_per_day, size in ((7.2, "500,000"), (72, "5 million")):
        log, start = write(scratch / "log.csv", 1, events_per_day), time.perf_counter()
        peak = int(subprocess.check_output([sys.executable, "-c", DRIVER, log])) // 1024
        seconds = time.perf_counter() - start
        local = timed_process([*SEATSWAP, "cross", log, *QUICK], 1)[0]
        yield Row(f"{size} events", seconds, "without Spark", local, f"{peak} MB")
