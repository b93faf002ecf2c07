#!/usr/bin/env python3
"""Times what the command line adds to the engine: starting, and writing a large result.

    command_line.py ROCPD SMALL.db LARGE.db

Each figure is the best of several runs, as a ratio to Python's `sqlite3` in the same run.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence

SMALL_QUERY = "SELECT name, count(*), sum(duration) FROM kernels GROUP BY name"
LARGE_QUERY = "SELECT name, start, end, duration, duration / 1e3 AS us, grid_x FROM kernels"
CONNECT = "import sqlite3, sys; rows = sqlite3.connect(f'file:{sys.argv[1]}?mode=ro', uri=True).execute(sys.argv[2])"
PRINT = f"{CONNECT}; print(rows.fetchall())"
WRITE_CSV = f"{CONNECT}; import csv; csv.writer(open(sys.argv[3], 'w')).writerows(rows)"


def best(command: Sequence[str], runs: int) -> tuple[float, int]:
    """The shortest time in seconds, and the peak memory in MB."""
    seconds, megabytes = [], 0
    for _ in range(runs):
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env={**os.environ, "ROCPD_LOG_LEVEL": "error"})
        _, status, usage = os.wait4(process.pid, 0)
        seconds.append(time.perf_counter() - started)
        if status != 0:
            sys.exit(f"failed: {command}")
        megabytes = max(megabytes, usage.ru_maxrss >> 10)
    return min(seconds), megabytes


def report(label: str, measured: tuple[float, int], baseline: float) -> None:
    seconds, megabytes = measured
    print(f"{label:<24}{seconds * 1e3:9.1f} ms{megabytes:7} MB{baseline / seconds:8.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("rocpd", "small", "large"):
        parser.add_argument(name)
    parser.add_argument("--runs", type=int, default=2, help="of each large case")
    args = parser.parse_args()

    python = best([sys.executable, "-c", PRINT, args.small, SMALL_QUERY], 20)
    report("small: python", python, python[0])
    report("small: rocpd", best([args.rocpd, "query", "-i", args.small, "--query", SMALL_QUERY], 20), python[0])

    with tempfile.TemporaryDirectory() as folder:
        python = best([sys.executable, "-c", WRITE_CSV, args.large, LARGE_QUERY, f"{folder}/python.csv"], args.runs)
        report("large: python csv", python, python[0])
        for name in ("console", "csv", "json", "md", "html", "parquet", "arrow"):
            command = [args.rocpd, "query", "-i", args.large, "--query", LARGE_QUERY, "-f", name, "-d", folder]
            report(f"large: rocpd {name}", best(command, args.runs), python[0])


if __name__ == "__main__":
    main()
