#!/usr/bin/env python3
"""Show that joins and correlated subqueries in the SQLite fallback are not quadratic.

Each query runs on the first quarter of a profile and on all of it. Four times the rows should take
about four times as long; a quadratic plan would take sixteen.

    rocpd-generate long /data/long
    benchmarks/fallback.py target/release/rocpd /data/long
"""

import argparse
import sys

from measure import run

WORST_GROWTH = 8
QUERIES = {
    "group by name": "SELECT name, sum(duration) FROM kernels GROUP BY name",
    "join on id": """
        SELECT count(s.sgpr_count) FROM rocpd_kernel_dispatch d
        JOIN rocpd_info_kernel_symbol s ON s.id = d.kernel_id AND s.guid = d.guid""",
    "self-join": """
        SELECT sum(b.start - a.end) FROM kernels a
        JOIN kernels b ON b.guid = a.guid AND b.dispatch_id = a.dispatch_id + 1""",
    "next row, by LIMIT": """
        SELECT sum((SELECT b.start - a.end FROM kernels b
                    WHERE b.queue_id = a.queue_id AND b.start > a.start ORDER BY b.start LIMIT 1))
        FROM kernels a""",
    "next row, by min": """
        SELECT sum((SELECT min(b.start) FROM kernels b WHERE b.start > a.end) - a.end)
        FROM kernels a""",
    "overlapping pairs": """
        SELECT count(*) FROM kernels a
        JOIN kernels b ON b.guid = a.guid AND b.start < a.end AND b.end > a.start""",
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("rocpd")
    parser.add_argument("input")
    args = parser.parse_args()

    print(f"{'query':20} {'quarter':>9} {'whole':>9} {'growth':>7}")
    growths = []
    for name, sql in QUERIES.items():
        command = [args.rocpd, "query", "-i", args.input, "--engine", "sqlite", "--query", sql]
        quarter, whole = (run([*command, "--end", end]).seconds for end in ("25%", "100%"))
        growths.append(whole / quarter)
        print(
            f"{name:20} {quarter:8.2f}s {whole:8.2f}s {whole / quarter:6.1f}x",
            flush=True,
        )
    if max(growths) > WORST_GROWTH:
        sys.exit(f"a query grew more than {WORST_GROWTH} times")


if __name__ == "__main__":
    main()
