"""`rocpd convert`, and the sqlite3 shell writing `kernels` and `regions` as CSV, by start."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from measure import Run, run

FORMATS = ("csv", "pftrace", "otf2", "parquet", "json")


def in_fresh_folder(command: list[str | Path]) -> Run:
    os.sync()
    with tempfile.TemporaryDirectory() as folder:
        return run(command, Path(folder))


def time_sqlite(database: Path) -> Run:
    shell: list[str | Path] = ["sqlite3", "-readonly", "-csv", "-header", database]
    for view in ("kernels", "regions"):
        shell += [f".output {view}.csv", f"SELECT * FROM {view} ORDER BY start"]
    return in_fresh_folder(shell)


def time_rocpd(rocpd: Path, database: Path, name: str) -> Run:
    return in_fresh_folder([rocpd, "convert", "-i", database, "-d", ".", "-f", name])
