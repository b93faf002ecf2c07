#!/usr/bin/env python3
"""Time `rocpd summary` beside SQLite computing the same statistics, and beside `rocpd analyze`.

    benchmarks/summary.py target/release/rocpd FOLDER

SQLite runs one query a view over each database's own views. The answers must agree.
"""

import argparse
import csv
import os
import sqlite3
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

STATISTICS = "count(*), sum(duration), min(duration), max(duration), total(1.0 * duration * duration)"
MARKER_TEXT = "CASE WHEN category LIKE 'MARKER%' THEN json_extract(extdata, '$.message') END"
KEYS = {
    "kernels": "name",
    "memory_copies": "name",
    "memory_allocations": "type",
    "regions_and_samples": f"coalesce({MARKER_TEXT}, name)",
}
# These repeat the events of other tables.
DERIVED_TABLES = {"scratch_memory_summary", "memory_summary", "synchronization_summary"}


def measure(command: list[str], repeats: int) -> tuple[float, float]:
    """The best time in seconds, and the most memory in MB."""
    times, sizes = [], []
    for _ in range(repeats):
        started = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        times.append(time.perf_counter() - started)
        sizes.append(usage.ru_maxrss / 1024)
        if status != 0:
            raise SystemExit(f"failed: {' '.join(command)}")
    return min(times), max(sizes)


def totals_in_sqlite(folder: Path) -> Counter[str]:
    totals: Counter[str] = Counter()
    for path in folder.rglob("*.db"):
        database = sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)
        for view, key in KEYS.items():
            group = "1, category" if view == "regions_and_samples" else "1"
            query = f"SELECT {key}, {STATISTICS} FROM {view} GROUP BY {group}"
            for name, _, total, *_ in database.execute(query):
                totals[name] += total
        database.close()
    return totals


def totals_in_files(folder: Path) -> Counter[str]:
    totals: Counter[str] = Counter()
    for path in folder.glob("*_summary.csv"):
        if path.stem not in DERIVED_TABLES:
            with path.open(newline="") as file:
                for row in csv.DictReader(file):
                    totals[row["Name"]] += int(row["DURATION (nsec)"])
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rocpd", help="the program to time")
    parser.add_argument("folder", type=Path, help="a folder of databases")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-sqlite", action="store_true", help="time only rocpd")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as output:
        commands = {
            "summary": ["summary"],
            "summary, by domain and rank": ["summary", "--domain-summary", "--summary-by-rank"],
            "summary, detailed CSV": ["summary", "-f", "csv", "-d", output],
            "summary, HTML": ["summary", "-f", "html", "-d", output],
            "analyze": ["analyze"],
        }
        results = {
            label: measure([args.rocpd, *words, "-i", str(args.folder)], args.repeats)
            for label, words in commands.items()
        }
        ours = totals_in_files(Path(output))

    base = results["summary"][0]
    print(f"{'':30}{'seconds':>9}{'x summary':>11}{'MB':>7}")
    for label, (seconds, megabytes) in results.items():
        print(f"{label:30}{seconds:9.3f}{seconds / base:11.2f}{megabytes:7.0f}")
    if not args.no_sqlite:
        started = time.perf_counter()
        theirs = totals_in_sqlite(args.folder)
        seconds = time.perf_counter() - started
        print(f"{'SQLite ' + sqlite3.sqlite_version:30}{seconds:9.3f}{seconds / base:11.2f}")
        if ours != theirs:
            raise SystemExit("the totals differ")


if __name__ == "__main__":
    main()
