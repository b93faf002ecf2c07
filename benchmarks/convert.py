#!/usr/bin/env python3
"""Time `rocpd convert` against the sqlite3 shell, on one database.

The shell writes the `kernels` and `regions` views as CSV, each ordered by start. Each of our formats
is given as a ratio to that, with its peak memory. Only Parquet's time includes waiting for the disk.

    rocpd-generate long /data/long
    benchmarks/convert.py target/release/rocpd /data/long/*.db
"""

import argparse
import csv
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

GOALS = {"csv": 5, "pftrace": 5, "otf2": 5, "parquet": 2, "json": 2}
MEMORY_GOAL_BYTES = 10**9


@dataclass
class Measurement:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    output_bytes: int


def measure(command: list[str], folder: Path) -> Measurement:
    """Runs a command in a fresh folder, which then holds what it wrote."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    os.sync()
    started = time.perf_counter()
    child = subprocess.Popen(command, cwd=folder, env=os.environ | {"ROCPD_LOG_LEVEL": "warning"})
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - started
    if status != 0:
        sys.exit(f"failed: {' '.join(command)}")
    written = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return Measurement(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, written)


def count_rows(paths: list[Path]) -> int:
    rows = 0
    for path in paths:
        with path.open(newline="") as file:
            rows += sum(1 for _ in csv.reader(file)) - 1
    return rows


def show(name: str, run: Measurement, ratio: str = "", goal: str = "") -> None:
    sizes = f"{run.peak_bytes / 1e6:,.0f} MB | {run.output_bytes / 1e6:,.0f} MB"
    print(f"| {name} | {run.seconds:.2f} s | {run.cpu_seconds:.2f} s | {sizes} | {ratio} | {goal} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rocpd", type=Path, help="a release build")
    parser.add_argument("database", type=Path)
    parser.add_argument("--formats", nargs="+", choices=GOALS, default=list(GOALS))
    parser.add_argument("--runs", type=int, default=1, help="the quickest of this many counts")
    parser.add_argument("--check", action="store_true", help="also count the rows of both CSV outputs")
    args = parser.parse_args()
    database = args.database.resolve()
    with database.open("rb") as file:
        while file.read(1 << 24):  # Warms the page cache.
            pass

    shell = ["sqlite3", "-readonly", "-csv", "-header", str(database)]
    for view in ("kernels", "regions"):
        shell += [f".output {view}.csv", f"SELECT * FROM {view} ORDER BY start"]

    print("| Program | Time | CPU | Peak memory | Output | Ratio | Goal |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | --- |")
    all_met = True
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, "output")

        def quickest(command: list[str]) -> Measurement:
            return min((measure(command, folder) for _ in range(args.runs)), key=lambda run: run.seconds)

        peer = quickest(shell)
        show("sqlite3", peer)
        expected_rows = count_rows(list(folder.iterdir())) if args.check else None
        for name in args.formats:
            convert = [str(args.rocpd.resolve()), "convert", "-i", str(database), "-d", ".", "-f", name]
            run = quickest(convert)
            ratio = peer.seconds / run.seconds
            is_met = ratio >= GOALS[name] and run.peak_bytes < MEMORY_GOAL_BYTES
            all_met &= is_met
            show(name, run, f"{ratio:.1f}x", f"{GOALS[name]}x, 1 GB: {'met' if is_met else 'MISSED'}")
            if name == "csv" and args.check:
                # Two files of this dialect hold exactly the rows of the two views.
                measure([*convert, "--csv-dialect", "rocm-7.1"], folder)
                rows = count_rows([folder / "out_kernel_trace.csv", folder / "out_regions_trace.csv"])
                if rows != expected_rows:
                    sys.exit(f"we wrote {rows} rows, and sqlite3 {expected_rows}")
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
