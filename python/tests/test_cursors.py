"""A script written for `sqlite3` gives the same results with our connection."""

import sqlite3

import numpy
import pytest
import rocpd_sql


def fetching(connection):
    cursor = connection.cursor()
    before = cursor.description, cursor.fetchone()
    cursor.execute("SELECT name, SUM(duration), 1, 1 FROM kernels GROUP BY name ORDER BY 2")
    cursor.arraysize = 2
    taken = cursor.fetchone(), cursor.fetchmany(), cursor.fetchmany(1), next(cursor)
    return before, cursor.description, cursor.rowcount, taken, list(cursor), cursor.fetchall()


def parameters(connection):
    values = [
        None,
        True,
        -(2**63),
        0.1,
        float("nan"),
        "é'\"",
        b"\0",
        bytearray(b"a"),
        memoryview(b"b"),
    ]
    found = [connection.execute("SELECT ?1, typeof(?1)", [value]).fetchone() for value in values]
    named = "SELECT count(*) FROM kernels WHERE duration > :least AND name LIKE :name"
    return found, connection.execute(named, {"least": 5000, "name": "%GEMM%"}).fetchall()


def rows_by_name(connection):
    connection.row_factory = sqlite3.Row
    row = connection.execute("SELECT name AS Kernel, start FROM kernels ORDER BY start").fetchone()
    connection.row_factory = lambda cursor, values: (cursor.description[0][0], values)
    made = connection.execute("SELECT 1 AS one").fetchall()
    return row["kernel"], row[1], row[:1], dict(row), tuple(row), len(row), made


def own_tables(connection):
    with connection:
        connection.executescript("CREATE TEMP TABLE t (id); CREATE TEMP VIEW v AS SELECT * FROM t;")
        connection.executemany("INSERT INTO t VALUES (?)", [(2,), (3,)])
    connection.commit()
    return connection.execute("SELECT name FROM kernels JOIN v USING (id) ORDER BY id").fetchall()


def errors(connection):
    caught = []
    for sql, values in [("SELECT durtion FROM kernels", ()), ("SELECT ?", [2**63])]:
        try:
            connection.execute(sql, values)
        except sqlite3.OperationalError as error:
            caught.append("durtion" in str(error))
        except OverflowError:
            caught.append("overflow")
    cursor = connection.cursor()
    cursor.close()
    with pytest.raises(sqlite3.ProgrammingError):
        cursor.fetchall()
    connection.close()
    connection.close()
    with pytest.raises(sqlite3.ProgrammingError):
        connection.execute("SELECT 1")
    return caught


@pytest.mark.parametrize("script", [fetching, parameters, rows_by_name, own_tables, errors])
def test_scripts_run_as_on_sqlite3(both, script):
    ours, sqlites = both
    assert script(ours) == script(sqlites)


def test_numpy_numbers_are_numbers(db):
    values = [numpy.int64(2**53 + 1), numpy.float32(0.5), numpy.str_("a")]
    assert db.execute("SELECT ?, ?, ?", values).fetchall() == [(2**53 + 1, 0.5, "a")]
    for wrong in [[object()], "a"]:
        with pytest.raises(TypeError):
            db.execute("SELECT ?", wrong)


def test_amds_spellings(db):
    sql = "SELECT count(*) FROM recordings"
    assert rocpd_sql.execute(db, sql).fetchone() == db.connection.execute(sql).fetchone() == (4,)
    assert len(db.databases) == 4
