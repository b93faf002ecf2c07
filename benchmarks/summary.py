"""`rocpd summary`, and SQLite computing the same statistics from the stored views."""

import csv
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from measure import Run, quickest, quickest_call, run
from peers import connect

STATISTICS = (
    "count(*), sum(duration), min(duration), max(duration), total(1.0 * duration * duration)"
)
MARKER_TEXT = "CASE WHEN category LIKE 'MARKER%' THEN json_extract(extdata, '$.message') END"
KEYS = {
    "kernels": "name",
    "memory_copies": "name",
    "memory_allocations": "type",
    "regions_and_samples": f"coalesce({MARKER_TEXT}, name)",
}
# These repeat the events of other tables.
DERIVED_TABLES = {"scratch_memory_summary", "memory_summary", "synchronization_summary"}


def totals_in_sqlite(files: list[Path]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for path in files:
        with connect(path) as database:
            for view, key in KEYS.items():
                group = "1, category" if view == "regions_and_samples" else "1"
                query = f"SELECT {key}, {STATISTICS} FROM {view} GROUP BY {group}"
                for name, _, total, *_ in database.execute(query):
                    totals[name] += total
    return totals


def totals_in_rocpd(rocpd: Path, files: list[Path]) -> Counter[str]:
    totals: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        run([rocpd, "summary", "-i", *files, "-f", "csv", "-d", folder])
        for path in Path(folder).glob("*_summary.csv"):
            if path.stem not in DERIVED_TABLES:
                with path.open(newline="") as file:
                    for row in csv.DictReader(file):
                        totals[row["Name"]] += int(row["DURATION (nsec)"])
    return totals


def race(rocpd: Path, files: list[Path]) -> tuple[Run, float]:
    """Our run with all tables of statistics, and SQLite's seconds."""
    ours = quickest([rocpd, "summary", "--domain-summary", "--summary-by-rank", "-i", *files])
    seconds, theirs = quickest_call(partial(totals_in_sqlite, files))
    if not theirs or theirs != totals_in_rocpd(rocpd, files):
        sys.exit("summary: SQLite and rocpd disagree, or the answer is empty")
    return ours, seconds
