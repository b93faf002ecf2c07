#!/usr/bin/env python3
"""Times a database's `kernels` into pandas, through `rocpd_sql` and through `sqlite3`."""

from __future__ import annotations

import argparse
import sqlite3
import time
from pathlib import Path

import pandas
import rocpd_sql


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path, help="one rank's file")
    path = parser.parse_args().database.resolve()
    for columns in "name, start, duration, grid_x, stream_id", "*":
        sql = f"SELECT {columns} FROM kernels"
        started = time.perf_counter()
        ours = rocpd_sql.connect(path).sql(sql).to_pandas()
        middle = time.perf_counter()
        theirs = pandas.read_sql(sql, sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True))
        ours_seconds, their_seconds = middle - started, time.perf_counter() - middle
        if len(ours) != len(theirs) or ours["duration"].sum() != theirs["duration"].sum():
            raise SystemExit(f"the answers to `{sql}` differ")
        print(
            f"{sql}: {len(ours):,} rows, {ours_seconds:.2f} s against {their_seconds:.2f} s, "
            f"{their_seconds / ours_seconds:.1f} times as fast"
        )


if __name__ == "__main__":
    main()
