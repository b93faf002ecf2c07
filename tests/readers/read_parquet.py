"""Reads the folders of a Parquet export with four libraries, which must agree.

Prints as JSON the number of rows in each folder, and DuckDB's answer to each further argument.
"""

import json
import os
import sys
from pathlib import Path

import duckdb
import pandas
import polars
import pyarrow.parquet

os.chdir(sys.argv[1])
rows = {}
for folder in Path().iterdir():
    if not folder.is_dir() or folder.name.startswith("_"):
        continue
    table = pyarrow.parquet.read_table(folder)
    files = f"{folder}/*.parquet"
    assert duckdb.read_parquet(files).fetchall() == [tuple(row.values()) for row in table.to_pylist()]
    assert polars.read_parquet(folder).to_dicts() == table.to_pylist()
    assert pandas.read_parquet(folder).shape == table.shape
    codecs = duckdb.sql(f"SELECT DISTINCT compression FROM parquet_metadata('{files}')").fetchall()
    assert codecs in ([], [("ZSTD",)])
    rows[folder.name] = table.num_rows


def answer(query):
    found = duckdb.sql(query).fetchall()
    return ["|".join("" if cell is None else str(cell) for cell in row) for row in found]


json.dump({"rows": rows, "answers": [answer(query) for query in sys.argv[2:]]}, sys.stdout)
