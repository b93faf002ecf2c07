"""What an earlier release stored still opens, whole. SQLite and pyarrow say what it holds."""

import json
import shutil
import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pytest
import rocpd_sql
from conftest import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::rocpd_sql.ProfileWarning")

BROKEN = "docs/compatibility.md promises that stored data opens, whole, in every later release"
BOTH_ENGINES = pytest.mark.parametrize("engine", ["auto", "sqlite"])


@pytest.fixture(autouse=True)
def fixtures(folder):
    shutil.copytree(ROOT / "tests/fixtures", folder, dirs_exist_ok=True)


def typed(row):
    """A row's cells by name, with their classes, as 1 and 1.0 are equal in Python. No NULLs."""
    return {name: (type(cell), cell) for name, cell in dict(row).items() if cell is not None}


def ask(db, sql):
    db.row_factory = sqlite3.Row
    return [typed(row) for row in db.execute(sql)]


def tables_of_the_database():
    """Each table's rows, recording after recording."""
    tables = defaultdict(list)
    with closing(sqlite3.connect("merged.db")) as db:
        names = [
            row[0] for row in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        ]
        metadata = [name for name in names if name.startswith("rocpd_metadata")]
        for suffix in [name.removeprefix("rocpd_metadata") for name in metadata]:
            for name in [name for name in names if name.endswith(suffix)]:
                tables[name.removesuffix(suffix)] += ask(db, f"SELECT * FROM `{name}`")
    return tables


def tables_of_the_collector(folder):
    def as_in_sqlite(cell):
        return float(cell) if isinstance(cell, int) and cell >= 2**63 else cell

    def rows(stream):
        for row in pa.ipc.open_stream(stream).read_all().to_pylist():
            yield typed({name: as_in_sqlite(cell) for name, cell in row.items()})

    return {stream.stem: list(rows(stream)) for stream in Path(folder).glob("*.arrows")}


@BOTH_ENGINES
@pytest.mark.parametrize("fixture", ["merged.db", "parquet-v1"])
def test_every_cell_of_a_database_and_of_its_export(fixture, engine):
    tables = tables_of_the_database()
    assert len(tables) == 27 and all(tables.values())
    with closing(rocpd_sql.connect(fixture, engine=engine)) as ours:
        for name, rows in tables.items():
            assert ask(ours, f"SELECT * FROM main.{name}") == rows, f"{name}: {BROKEN}"
        with closing(sqlite3.connect("merged.db")) as sqlite:
            for sql in [
                "SELECT rowid, *, label = 'a' FROM `my notes`",
                "SELECT * FROM first_kernel",
                "SELECT * FROM sqlite_master",
                "SELECT * FROM kernels ORDER BY guid, id",
            ]:
                assert ask(ours, sql) == ask(sqlite, sql) != [], f"{sql}: {BROKEN}"


@pytest.mark.parametrize("fixture", ["merged.db", "parquet-v1"])
def test_written_back_disassembly_needs_no_code_object(fixture):
    sql = """SELECT instruction, instruction_comment, hw_id_simd_id FROM rocpd_gpu_pc_sample
             WHERE id <= 2"""
    inlined = "/src/kernel.cl:1 -> /src/kernel.cl:2 -> /src/kernel.cl:6"
    assert list(rocpd_sql.connect(fixture).sql(sql)) == [
        ("s_waitcnt lgkmcnt(0)", "/src/kernel.cl:6", 0),
        ("v_pk_mul_f32 v[2:3], v[2:3], v[2:3]", inlined, 2),
    ], BROKEN


@BOTH_ENGINES
@pytest.mark.parametrize(
    ("fixture", "streams", "problems"),
    [("version-1.rocpd", 27, []), ("version-1-killed.rocpd", 20, [("unfinished",)])],
)
def test_every_cell_of_the_collectors_folder(fixture, streams, problems, engine):
    tables = tables_of_the_collector(f"collector/{fixture}")
    assert len(tables) == streams
    with closing(rocpd_sql.connect(f"collector/{fixture}", engine=engine)) as ours:
        assert list(ours.sql("SELECT code FROM problems")) == problems
        for name, rows in tables.items():
            assert ask(ours, f"SELECT * FROM main.{name}") == rows, f"{name}: {BROKEN}"


def test_a_package_gives_all_its_profiles():
    sql = "SELECT guid, name, duration FROM kernels"
    members = rocpd_sql.connect(["merged.db", "collector/version-1.rocpd"]).sql(sql)
    assert list(rocpd_sql.connect("package-1.0.rpdb").sql(sql)) == list(members), BROKEN
    assert len(members) == 5


@pytest.mark.parametrize(
    "manifest", ["parquet-v1/rocpd-parquet.json", "collector/version-1.rocpd/rocpd-collected.json"]
)
def test_a_newer_format_is_refused_whatever_else_has_changed(rocpd, manifest):
    newer = {"format": "rocpd-parquet", "format_version": 2, "recordings": "elsewhere", "guid": []}
    Path(manifest).write_text(json.dumps(newer))
    done = rocpd("summary", "-i", Path(manifest).parent)
    assert (done.returncode, done.stdout) == (1, "")
    assert manifest in done.stderr and "format version 2" in done.stderr
    assert "newer" in done.stderr or "upgrade" in done.stderr


def test_newer_versions_of_amds_formats_are_read(rocpd):
    index = Path("package-1.0.rpdb/index.yaml")
    index.write_text(index.read_text().replace("'1.0'", "'2.0'"))
    with closing(sqlite3.connect("merged.db")) as db, db:
        metadata = "SELECT name FROM sqlite_master WHERE name GLOB 'rocpd_metadata_*'"
        for (table,) in db.execute(metadata).fetchall():
            db.execute(f"UPDATE `{table}` SET value = '3.9.0' WHERE tag = 'schema_version'")
    done = rocpd("query", "-i", index, "--query", "SELECT count(*) AS n FROM kernels")
    assert done.stdout.split() == ["n", "5"]
    assert "`rocpd_package_version` is 2.0; reading it as 1.0" in done.stderr
