"""The raced queries, and how SQLite and DuckDB answer them."""

import csv
import io
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import duckdb
from measure import run

# Every query gives a key, a count and a total, so the answers of single files add up.
Totals = dict[tuple[str, str], int]


@dataclass(frozen=True)
class Query:
    # As a user would write it, for rocpd and SQLite.
    on_views: str
    # For DuckDB: one file's base tables, grouped by id before any name is joined. `@` is the suffix.
    tuned: str


def by_name(rows: str, names: str, column: str) -> str:
    grouped = f"SELECT id, count(*) AS n, sum(ns) AS ns FROM ({rows}) AS t(id, ns) GROUP BY id"
    return f"SELECT {column}, n, ns FROM ({grouped}) JOIN rocpd_{names}@ USING (id)"


QUERIES = {
    "hot_kernels": Query(
        "SELECT name, count(*), sum(duration) FROM kernels GROUP BY name",
        by_name(
            'SELECT kernel_id, "end" - start FROM rocpd_kernel_dispatch@',
            "info_kernel_symbol",
            "display_name",
        ),
    ),
    "name_filter": Query(
        "SELECT pid, count(*), sum(duration) FROM kernels WHERE name LIKE '%CIJK%' GROUP BY pid",
        """SELECT (SELECT pid FROM rocpd_info_process@), count(*), sum("end" - start) FROM rocpd_kernel_dispatch@
           SEMI JOIN (FROM rocpd_info_kernel_symbol@ WHERE display_name ILIKE '%CIJK%') s ON s.id = kernel_id""",
    ),
    "api_calls": Query(
        "SELECT name, count(*), sum(duration) FROM regions GROUP BY name",
        by_name('SELECT name_id, "end" - start FROM rocpd_region@', "string", "string"),
    ),
    "api_categories": Query(
        "SELECT category, count(*), sum(duration) FROM regions GROUP BY category",
        by_name(
            'SELECT category_id, "end" - start FROM rocpd_region@ JOIN rocpd_event@ e ON e.id = event_id',
            "string",
            "string",
        ),
    ),
    "gaps": Query(
        """WITH idle AS (SELECT queue_id, start - lag(end) OVER w AS ns FROM kernels
                         WINDOW w AS (PARTITION BY guid, queue_id ORDER BY start))
           SELECT queue_id, count(ns), sum(ns) FROM idle GROUP BY queue_id""",
        """WITH idle AS (SELECT queue_id, start - lag("end") OVER w AS ns FROM rocpd_kernel_dispatch@
                         WINDOW w AS (PARTITION BY queue_id ORDER BY start))
           SELECT queue_id, count(ns), sum(ns) FROM idle GROUP BY queue_id""",
    ),
    "launch_latency": Query(
        """WITH api AS MATERIALIZED (SELECT guid, stack_id, name, end AS returned FROM regions)
           SELECT api.name, count(*), sum(start - returned) FROM kernels JOIN api USING (guid, stack_id) GROUP BY 1""",
        by_name(
            """WITH event AS MATERIALIZED (SELECT id AS event_id, stack_id FROM rocpd_event@)
               SELECT name_id, start - returned
               FROM (SELECT stack_id, start FROM rocpd_kernel_dispatch@ JOIN event USING (event_id))
               JOIN (SELECT stack_id, name_id, "end" AS returned FROM rocpd_region@ JOIN event USING (event_id))
               USING (stack_id)""",
            "string",
            "string",
        ),
    ),
}

COUNTERS = Query(
    "SELECT counter_name, count(*), CAST(sum(value) AS INTEGER) FROM counters_collection GROUP BY counter_name",
    by_name(
        """SELECT pmc_id, sum(value)::BIGINT FROM rocpd_pmc_event@ SEMI JOIN rocpd_kernel_dispatch@ USING (event_id)
           GROUP BY event_id, pmc_id""",
        "info_pmc",
        "name",
    ),
)


def add_up(rows: Iterable[Sequence[Any]]) -> Totals:
    totals: Counter[tuple[str, str]] = Counter()
    for key, count, total in rows:
        totals[str(key), "count"] += int(count)
        totals[str(key), "total"] += int(total or 0)
    return dict(+totals | -totals)


def connect(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True))


def ask_sqlite(files: list[Path], query: Query) -> Totals:
    """File by file, on each one's stored views: the least that AMD's tool has to do."""
    rows = []
    for path in files:
        with connect(path) as database:
            rows += database.execute(query.on_views).fetchall()
    return add_up(rows)


class DuckDB:
    """DuckDB on all cores. Its start-up is not timed; attaching each file is."""

    def __init__(self, files: list[Path]) -> None:
        extensions = Path(str(resources.files("duckdb_extension_sqlite_scanner")))
        self.database = duckdb.connect(config={"autoinstall_known_extensions": False})
        self.database.load_extension(str(next(extensions.rglob("*.duckdb_extension"))))
        self.database.execute("SET enable_progress_bar = false")
        self.suffixes = {}
        for path in files:
            with connect(path) as database:
                (self.suffixes[path],) = database.execute(
                    "SELECT value FROM rocpd_metadata WHERE tag = 'uuid'"
                ).fetchone()

    def ask(self, query: Query) -> Totals:
        rows = []
        for path, suffix in self.suffixes.items():
            quoted = str(path).replace("'", "''")
            self.database.execute(
                f"ATTACH '{quoted}' AS profile (TYPE sqlite, READ_ONLY); USE profile"
            )
            rows += self.database.execute(query.tuned.replace("@", suffix)).fetchall()
            self.database.execute("USE memory; DETACH profile")
        return add_up(rows)


def ask_duckdb_shell(export: Path, query: Query) -> Totals:
    """On the export's own `kernels` and `regions`, which need no joins. Its start-up counts."""
    sql = (
        query.on_views.replace("lag(end)", 'lag("end")')
        .replace(" end AS", ' "end" AS')
        .replace("LIKE", "ILIKE")
    )
    sql = re.sub(r"\b(kernels|regions)\b", r"'\1/*.parquet'", sql)
    done = run(["duckdb", "-csv", "-noheader", "-c", sql], export)
    return add_up(list(csv.reader(io.StringIO(done.stdout))))
