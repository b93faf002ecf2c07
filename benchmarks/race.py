#!/usr/bin/env python3
"""Make the synthetic profiles, race rocpd against its peers on them, and print the table.

    pip install -r benchmarks/requirements.txt
    cargo build --release --workspace
    benchmarks/race.py target/release /data/profiles

It needs the shells `sqlite3` and `duckdb`.
The profiles take about 15 GB, and are kept for the next run. The answers must agree.
"""

from __future__ import annotations

import argparse
import csv
import io
import os
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import convert
import summary
from measure import Run, chill, generated, quickest, quickest_call, run
from peers import COUNTERS, QUERIES, DuckDB, Query, Totals, add_up, ask_duckdb_shell, ask_sqlite

WORKLOADS = {
    "long": ["long"],
    "tenth": ["long", "--scale", "0.1"],
    "job": ["job"],
    "calls": ["calls"],
    "counters": ["counters"],
    "small": ["small", "--ranks", "1", "--scale", "10"],
}


def show(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def show_race(work: str, ours: Run, peers: dict[str, float], with_memory: bool = True) -> None:
    against = ", ".join(
        f"{seconds / ours.seconds:.1f}× {name} ({seconds:.2f} s)" for name, seconds in peers.items()
    )
    show(
        work,
        f"{ours.seconds:.3f} s" + (f", {ours.megabytes:.0f} MB" if with_memory else ""),
        against,
    )


class Races:
    def __init__(self, programs: Path, folder: Path) -> None:
        self.programs, self.folder = programs.resolve(), folder.resolve()
        self.rocpd = self.programs / "rocpd"

    def files(self, workload: str) -> list[Path]:
        return generated(self.programs, self.folder / workload, WORKLOADS[workload])

    def query(self, inputs: list[Path], query: Query) -> list[str | Path]:
        return [
            self.rocpd,
            "query",
            "-i",
            *inputs,
            "--query",
            query.on_views,
            "-f",
            "csv",
            "-o",
            "-",
        ]

    def race(
        self, work: str, ours: Run, peers: dict[str, Callable[[], Totals]]
    ) -> dict[str, float]:
        """Gives each peer's time over ours."""
        answer = add_up(list(csv.reader(io.StringIO(ours.stdout)))[1:])
        times = {}
        for name, ask in peers.items():
            times[name], theirs = quickest_call(ask)
            if not answer or theirs != answer:
                sys.exit(f"{work}: {name} and rocpd disagree, or the answer is empty")
        show_race(work, ours, times, with_memory=False)
        return {name: seconds / ours.seconds for name, seconds in times.items()}

    def queries(self, workload: str, queries: dict[str, Query]) -> None:
        files = self.files(workload)
        duck, ratios = DuckDB(files), []
        for name, query in queries.items():
            peers: dict[str, Callable[[], Totals]] = {
                "DuckDB": partial(duck.ask, query),
                "SQLite": partial(ask_sqlite, files, query),
            }
            ratio = self.race(
                f"`{name}` on `{workload}`", quickest(self.query(files, query)), peers
            )
            ratios.append(ratio | {"the faster": min(ratio.values())})
        if len(ratios) == len(QUERIES):
            means = (
                f"{statistics.geometric_mean(r[peer] for r in ratios):.1f}× {peer}"
                for peer in ratios[0]
            )
            show(f"**Geometric mean on `{workload}`**", "", f"**{', '.join(means)}**")

    def floor(self) -> None:
        files = self.files("long")
        for name, table in (
            ("hot_kernels", "rocpd_kernel_dispatch"),
            ("api_calls", "rocpd_region"),
        ):
            reading = float(run([self.programs / "rocpd-read-pages", files[0], table]).stdout)
            ours = min(run(self.query(files, QUERIES[name])).cpu_seconds for _ in range(9))
            show(
                f"CPU time of `{name}`",
                f"{ours:.3f} s",
                f"{ours / reading:.1f} times reading its pages ({reading:.3f} s)",
            )

    def exports(self) -> None:
        (database,) = self.files("long")
        theirs = convert.time_sqlite(database)
        for name in convert.FORMATS:
            show_race(
                f"`convert -f {name}`",
                convert.time_rocpd(self.rocpd, database, name),
                {"`sqlite3`": theirs.seconds},
            )

    def summaries(self) -> None:
        files = self.files("long")
        ours, seconds = summary.race(self.rocpd, files)
        show_race("`summary` of `long`, by domain and rank too", ours, {"SQLite": seconds})
        for workload in ("long", "job"):
            files = self.files(workload)
            plain, analysis = (
                quickest([self.rocpd, name, "-i", *files]) for name in ("summary", "analyze")
            )
            show_race(f"`summary` of `{workload}`", plain, {})
            show_race(f"`analyze` of `{workload}`", analysis, {"`summary`": plain.seconds})

    def start_up(self) -> None:
        files, query = self.files("small"), QUERIES["hot_kernels"]
        script = "import sqlite3, sys; print(sqlite3.connect(sys.argv[1]).execute(sys.argv[2]).fetchall())"
        # Without `site`, so that nothing installed beside it slows Python down.
        theirs = quickest(
            [Path(sys.executable).resolve(), "-S", "-c", script, files[0], query.on_views], runs=40
        )
        ours = quickest(self.query(files, query), runs=40)
        against = (
            f"{theirs.seconds / ours.seconds:.1f}× a Python one-liner ({theirs.seconds:.3f} s)"
        )
        show(f"A query on {files[0].stat().st_size / 1e6:.1f} MB", f"{ours.seconds:.3f} s", against)

    def gain_of_second_core(self, files: list[Path], query: Query) -> str:
        cores = [str(core) for core in sorted(os.sched_getaffinity(0))]
        one, two = (
            quickest(["taskset", "-c", ",".join(cores[:count]), *self.query(files, query)])
            for count in (1, 2)
        )
        return f"A second core: {one.seconds / two.seconds:.2f}×"

    def scaling(self) -> None:
        small, large = self.files("tenth"), self.files("long")
        for name, query in QUERIES.items():
            few, many = (quickest(self.query(files, query)) for files in (small, large))
            show(
                f"Scaling of `{name}`",
                f"{few.megabytes:.0f} to {many.megabytes:.0f} MB",
                f"Ten times the events: {many.seconds / few.seconds:.1f} times the time. "
                + self.gain_of_second_core(large, query),
            )

    def cores(self) -> None:
        files = self.files("calls")
        for name in ("api_calls", "api_categories", "launch_latency"):
            show(f"`{name}` on `calls`", "", self.gain_of_second_core(files, QUERIES[name]))

    def cold(self) -> None:
        files = self.files("long")
        duck = DuckDB(files)
        for name in ("hot_kernels", "api_categories"):
            chill(files)
            ours = run(self.query(files, QUERIES[name]))
            chill(files)
            theirs, _ = quickest_call(partial(duck.ask, QUERIES[name]), runs=1)
            show_race(f"`{name}`, cold page cache", ours, {"DuckDB": theirs}, with_memory=False)

    def parquet(self) -> None:
        files = self.files("long")
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            run([self.rocpd, "convert", "-i", *files, "-f", "parquet", "-d", folder, "-o", "long"])
            export = Path(folder, "long_parquet")
            for name, query in QUERIES.items():
                ours = quickest(self.query([export], query))
                self.race(
                    f"`{name}` on our Parquet",
                    ours,
                    {"DuckDB": partial(ask_duckdb_shell, export, query)},
                )


# A child inherits its parent's peak memory, so the parts that show ours run before DuckDB has.
PARTS: dict[str, Callable[[Races], None]] = {
    "floor": Races.floor,
    "convert": Races.exports,
    "summary": Races.summaries,
    "start-up": Races.start_up,
    "scaling": Races.scaling,
    "long": lambda races: races.queries("long", QUERIES),
    "job": lambda races: races.queries("job", QUERIES),
    "cold": Races.cold,
    "calls": lambda races: races.queries(
        "calls", {name: QUERIES[name] for name in ("hot_kernels", "api_calls")}
    ),
    "counters": lambda races: races.queries("counters", {"counter_totals": COUNTERS}),
    "parquet": Races.parquet,
    "cores": Races.cores,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("programs", type=Path, help="the folder of a release build")
    parser.add_argument("folder", type=Path, help="where the profiles are kept")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    args = parser.parse_args()
    races = Races(args.programs, args.folder)
    show("Work", "rocpd", "Against")
    show("---", "---", "---")
    for part in sorted(args.only, key=list(PARTS).index):
        PARTS[part](races)


if __name__ == "__main__":
    main()
