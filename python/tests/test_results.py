"""Results as pandas, Polars, Arrow and text."""

import sys

import pandas
import polars
import pyarrow
import pytest

KERNELS = "SELECT name, start, duration, duration / 3.0 AS third FROM kernels ORDER BY start"
AWKWARD = """
    SELECT 9007199254740993 AS a, 'é' AS a, 1 AS mixed, x'00ff' AS b, NULL AS "a:1"
    UNION ALL SELECT NULL, NULL, 'one', NULL, NULL
"""


@pytest.fixture(params=["with pyarrow", "without pyarrow"])
def either_way(request, monkeypatch):
    if request.param == "without pyarrow":
        monkeypatch.setattr("rocpd_sql._result._has_pyarrow", lambda: False)


def test_pandas_gets_what_it_reads_from_sqlite(both, either_way):
    ours, sqlites = both
    expected = pandas.read_sql(KERNELS, sqlites)
    assert expected["start"].min() > 2**53
    pandas.testing.assert_frame_equal(ours.sql(KERNELS).to_pandas(), expected, check_exact=True)


def test_pandas_keeps_large_integers_repeated_names_and_mixed_types(db, either_way):
    frame = db.sql(AWKWARD).to_pandas()
    assert list(frame.columns) == ["a", "a", "mixed", "b", "a:1"]
    assert frame.iloc[:, 0].dtype == "Int64" and frame.iloc[0, 0] == 9007199254740993
    assert frame["mixed"].tolist() == [1, "one"] and frame["b"].tolist() == [b"\x00\xff", None]
    assert db.sql(f"SELECT * FROM ({KERNELS}) WHERE 0").to_pandas().shape == (0, 4)
    assert db.sql("CREATE VIEW v AS SELECT 1").to_pandas().shape == (0, 0)


def test_arrow_and_polars_get_sqlites_rows(both):
    ours, sqlites = both
    result, rows = ours.sql(KERNELS), sqlites.execute(KERNELS).fetchall()
    ours.close()
    table = result.to_arrow()
    table.validate(full=True)
    assert [tuple(row.values()) for row in table.to_pylist()] == rows
    assert result.to_polars().rows() == polars.DataFrame(result).rows() == rows
    assert pyarrow.RecordBatchReader.from_stream(result).read_all() == table


def test_arrow_and_polars_keep_repeated_names_and_mixed_types(db):
    result = db.sql(AWKWARD)
    assert result.to_arrow().column(2).to_pylist() == [1, "one"]
    frame = result.to_polars()
    assert frame.columns == ["a", "a:2", "mixed", "b", "a:1"]
    assert frame.rows() == list(result)
    assert db.sql("SELECT 1 UNION ALL SELECT 'a'").to_polars().rows() == [(1,), ("a",)]


def test_a_result_of_several_batches_is_whole(db, either_way):
    result = db.sql("SELECT a.id, b.name FROM kernels a, kernels b WHERE a.rank = 0")
    assert len(result) > 20_000
    assert list(result.to_pandas().itertuples(index=False, name=None)) == list(result)


def test_names_stay_text_in_notebooks_and_terminals(db):
    result = db.sql('SELECT ? AS "<b>" FROM kernels', ["<script>\x1b[2J\n"])
    assert "<script>" not in result._repr_html_() and "<b>" not in result._repr_html_()
    lines = repr(result).splitlines()
    assert lines[1] == r"<script>\x1b[2J\n" and len(lines) == 22
    assert lines[-1] == f"({len(result)} rows, the first 20 shown)"


def test_a_missing_library_is_named(db, monkeypatch):
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.raises(ImportError, match="polars"):
        db.sql("SELECT 1").to_polars()
