#!/usr/bin/env python3
"""Runs commands within `--memory-limit` on a profile and on a tenth of it, and prints a table.

    cargo build --release --workspace
    benchmarks/growth.py target/release /data/profiles

A command that seems to grow too fast is timed again: once on the profile, and ten times on the
tenth. Their mean counts, as one short run can fall into a quiet moment that a long one never gets.
The profiles take about 9 GB, and are kept. The status is 1 if a figure misses its aim.
"""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import Run, generated, run

LIMIT_MEBIBYTES = 256
SPARE_MEGABYTES = 100
MAX_GROWTH = 12
REPORTS = "collectives gains gaps imbalance kernels launches memory overlap ranges steps stragglers"
FORMATS = "csv json pftrace otf2 parquet rocpd"
EVERY_COMMAND = [
    "summary",
    "analyze",
    *(f"analyze {report}" for report in REPORTS.split()),
    *(f"convert -f {name}" for name in FORMATS.split()),
    "merge",
    "diff",
]


@dataclass(frozen=True)
class Case:
    # The generator's arguments.
    whole: str
    tenth: str
    commands: list[str]


CASES = {
    "long": Case("long", "long --scale 0.1", EVERY_COMMAND),
    "job": Case("job", "job --ranks 26", EVERY_COMMAND),
    "counters": Case("counters", "counters --scale 0.1", ["convert -f parquet"]),
    "1000-ranks": Case("small --ranks 1000", "small --ranks 100", ["merge", "convert -f rocpd"]),
    "10000-ranks": Case("small --ranks 10000", "small --ranks 1000", ["summary", "analyze"]),
    "open-ranges": Case("requests", "requests --scale 0.1", ["analyze ranges"]),
    "range-texts": Case(
        "requests --scale 50", "requests --scale 5", ["analyze ranges", "summary -f html"]
    ),
}


def profile(programs: Path, profiles: Path, arguments: str) -> Path:
    """Its folder, which is named after the generator's arguments."""
    folder = profiles / arguments.replace(" ", "")
    generated(programs, folder, arguments.split())
    return folder


def run_on(rocpd: Path, command: str, folder: Path) -> Run:
    inputs = [folder, folder] if command == "diff" else [folder]
    # `merge` has no such flag, as it needs little.
    limit = ["--memory-limit", f"{LIMIT_MEBIBYTES}M"] if command != "merge" else []
    with tempfile.TemporaryDirectory(dir=folder.parent) as outputs:
        return run([rocpd, *command.split(), *limit, "--", *inputs], Path(outputs))


def measure(rocpd: Path, name: str, command: str, folders: list[Path]) -> bool:
    tenth, whole = (run_on(rocpd, command, folder) for folder in folders)
    few, many, megabytes = tenth.seconds, whole.seconds, whole.megabytes
    if many > MAX_GROWTH * few:
        few = statistics.mean(run_on(rocpd, command, folders[0]).seconds for _ in range(10))
        again = run_on(rocpd, command, folders[1])
        many, megabytes = again.seconds, max(megabytes, again.megabytes)
    figures = f"{many:.2f} s | {many / few:.1f} | {megabytes:.0f} MB"
    print(f"| `{name}` | `{command}` | {figures} |", flush=True)
    return many <= MAX_GROWTH * few and megabytes <= (LIMIT_MEBIBYTES << 20) / 1e6 + SPARE_MEGABYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder of rocpd and rocpd-generate")
    parser.add_argument("folder", type=Path, help="where the profiles are kept")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    programs, profiles = arguments.programs.resolve(), arguments.folder.resolve()

    print("| Input | Command | Time | Times a tenth's | Memory |\n| --- | --- | --- | --- | --- |")
    missed = []
    for name in arguments.only:
        case = CASES[name]
        folders = [profile(programs, profiles, size) for size in (case.tenth, case.whole)]
        for command in case.commands:
            if not measure(programs / "rocpd", name, command, folders):
                missed.append(f"{command} of {name}")
    if missed:
        sys.exit(f"missed an aim: {', '.join(missed)}")


if __name__ == "__main__":
    main()
