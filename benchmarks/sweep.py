#!/usr/bin/env python3
"""Time the queries of `everyday.sql` in rocpd and in SQLite, and list the worst ratios first.

    benchmarks/sweep.py target/release/rocpd /data/profiles/long/node0/4100_results.db

The answers must agree. SQLite is stopped after a minute, and then counts as that long.
"""

from __future__ import annotations

import argparse
import csv
import io
import math
import re
import sqlite3
import statistics
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from measure import quickest, warm
from peers import connect

LIMIT_SECONDS = 60
# Start-up decides the queries that SQLite answers sooner.
COUNTED_FROM_SECONDS = 0.1

Rows = Sequence[Sequence[object]]


def ask_sqlite(database: Path, sql: str) -> tuple[float, Rows | None]:
    with connect(database) as connection:
        started = time.perf_counter()
        connection.set_progress_handler(
            lambda: time.perf_counter() - started > LIMIT_SECONDS, 100_000
        )
        try:
            rows = connection.execute(sql).fetchall()
        except sqlite3.OperationalError as error:
            if "interrupted" not in str(error):
                raise
            return LIMIT_SECONDS, None
        return time.perf_counter() - started, rows


def is_same(ours: str, theirs: object) -> bool:
    if isinstance(theirs, float):
        return math.isclose(float(ours), theirs, rel_tol=1e-12)
    return ours == ("" if theirs is None else str(theirs))


def agree(ours: Sequence[Sequence[str]], theirs: Rows) -> bool:
    return len(ours) == len(theirs) and all(
        is_same(*cells) for rows in zip(ours, theirs) for cells in zip(*rows)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rocpd", type=Path, help="the program to measure")
    parser.add_argument("database", type=Path, help="one large rank, such as that of `long`")
    arguments = parser.parse_args()
    warm([arguments.database])

    _, *parts = re.split(r"-- name: (\w+)\n", Path(__file__).with_name("everyday.sql").read_text())
    results = []
    for name, sql in zip(parts[::2], parts[1::2]):
        theirs, rows = ask_sqlite(arguments.database, sql)
        words = ["query", "-i", arguments.database, "--query", sql, "-f", "csv", "-o", "-"]
        ours = quickest([arguments.rocpd, *words], runs=3)
        if rows is not None and not agree(list(csv.reader(io.StringIO(ours.stdout)))[1:], rows):
            sys.exit(f"{name}: SQLite and rocpd disagree")
        results.append((theirs / ours.seconds, name, theirs, ours.seconds))

    for ratio, name, theirs, seconds in sorted(results):
        print(f"{name:34} SQLite {theirs:6.2f} s, rocpd {seconds:6.3f} s: {ratio:6.1f}×")
    ratios = sorted(ratio for ratio, _, theirs, _ in results if theirs >= COUNTED_FROM_SECONDS)
    print(
        f"{len(ratios)} queries count: {statistics.geometric_mean(ratios):.1f}× on average, "
        f"{ratios[len(ratios) // 10]:.1f}× at the tenth percentile, {ratios[0]:.1f}× at worst"
    )


if __name__ == "__main__":
    main()
