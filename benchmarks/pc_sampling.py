#!/usr/bin/env python3
"""Group PC samples by a blob field: rocpd against SQLite with a Python function.

AMD's tool decodes blobs that way. The input is synthetic:

    target/release/rocpd-generate pc-samples /tmp/samples
    python3 benchmarks/pc_sampling.py target/release/rocpd /tmp/samples
"""

import argparse
import csv
import sqlite3
import struct
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from measure import quickest_call

FIELD = "hw_id_simd_id"
OURS = f"SELECT {FIELD}, count(*) FROM rocpd_gpu_pc_sample GROUP BY 1 ORDER BY 1"
# With the blobs as the outer loop SQLite would be quicker, but it would lose samples that have none.
THEIRS = f"""
    SELECT rocpd_blob_field(b.blob, b.guid, b.schema_id, '{FIELD}'), count(*)
    FROM rocpd_gpu_pc_sample s
    LEFT JOIN rocpd_blob_event b ON b.guid = s.guid AND b.event_id = s.event_id
    GROUP BY 1 ORDER BY 1
"""
UNSIGNED_FORMATS = {1: "<B", 2: "<H", 4: "<I", 8: "<Q"}

Rows = list[tuple[int, ...]]


def ask_sqlite(database: Path) -> Rows:
    with closing(sqlite3.connect(f"{database.resolve().as_uri()}?mode=ro", uri=True)) as connection:
        listing = "SELECT guid, schema_id, name, offset, size FROM rocpd_info_blob_field"
        fields = {
            (guid, schema_id, name): (struct.Struct(UNSIGNED_FORMATS[size]).unpack_from, offset)
            for guid, schema_id, name, offset, size in connection.execute(listing)
        }

        def blob_field(blob: bytes, guid: str, schema_id: int, name: str) -> int:
            unpack, offset = fields[guid, schema_id, name]
            return int(unpack(blob, offset)[0])

        connection.create_function("rocpd_blob_field", 4, blob_field, deterministic=True)
        return connection.execute(THEIRS).fetchall()


def ask_rocpd(program: Path, database: Path) -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        output = ["--format", "csv", "-d", folder, "-o", "answer"]
        command = [str(program), "query", "-i", str(database), "--query", OURS, *output]
        subprocess.run(command, check=True, capture_output=True)
        with Path(folder, "answer.csv").open(newline="", encoding="utf-8") as file:
            return [tuple(map(int, row)) for row in list(csv.reader(file))[1:]]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("rocpd", type=Path, help="a release build")
    parser.add_argument("folder", type=Path, help="what `rocpd-generate pc-samples` wrote")
    args = parser.parse_args()
    databases = sorted(args.folder.rglob("*.db"))
    if len(databases) != 1:
        sys.exit(f"{args.folder} must hold one database, not {len(databases)}")

    # Ours goes first, so that it is the one that warms the page cache.
    our_seconds, ours = quickest_call(lambda: ask_rocpd(args.rocpd, databases[0]))
    their_seconds, theirs = quickest_call(lambda: ask_sqlite(databases[0]))
    if ours != theirs:
        sys.exit(f"the answers differ:\n  rocpd  {ours}\n  SQLite {theirs}")
    print(f"{sum(count for _, count in ours):,} synthetic samples, grouped by {FIELD}")
    print(f"rocpd                   {our_seconds:7.2f} s")
    print(f"SQLite {sqlite3.sqlite_version} + Python  {their_seconds:7.2f} s")
    print(f"ratio                   {their_seconds / our_seconds:7.1f}")


if __name__ == "__main__":
    main()
