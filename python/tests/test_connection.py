"""Options, reports, errors and interruptions, against the command line."""

import csv
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import rocpd_sql

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"


def written(path):
    with open(path, newline="") as file:
        header, *rows = csv.reader(file)
    return header, rows


def assert_equal(result, path):
    header, rows = written(path)
    assert result.columns == header and len(result) == len(rows) > 0
    for row, cells in zip(result, rows):
        cells = tuple(None if it is None else type(it)(cell) for it, cell in zip(row, cells))
        # A deviation's last digit depends on which groups were pooled for it.
        assert row == tuple(pytest.approx(it, 1e-14) if type(it) is float else it for it in cells)


@pytest.mark.parametrize(
    "options, flags",
    [
        ({"ranks": range(1, 3), "threads": 1, "memory_limit": "64M"}, "--ranks 1-2"),
        ({"ranks": 0, "start": "20%", "end": "70%"}, "--ranks 0 --start 20% --end 70%"),
        ({"start": 7581152 * 10**9, "inclusive": False}, "--start 7581152000000000 --inclusive false"),
        (
            {"start_marker": "step#2", "end_marker": "step#3", "per_host_window": True},
            "--start-marker step#2 --end-marker step#3 --per-host-window",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::rocpd_sql.ProfileWarning")
def test_options_are_the_flags(db, rocpd, options, flags):
    sql = "SELECT rank, name, start FROM kernels"
    rocpd("query", "-i", "sample", "--query", sql, "-f", "csv", "-d", ".", *flags.split())
    result = rocpd_sql.connect([Path("sample/node0"), "sample/node1/*.db"], **options).sql(sql)
    assert_equal(result, "out.csv")
    assert len(result) < len(db.sql(sql))


def test_summary_and_analyze_give_the_commands_tables(db, rocpd):
    reports = {"summary": db.summary(domain_summary=True), "analyze": db.analyze("gaps", "ranges")}
    rocpd("summary", "-i", "sample", "-f", "csv", "-d", "summary", "--domain-summary")
    rocpd("analyze", "gaps", "ranges", "-i", "sample", "-f", "csv", "-d", "analyze")
    for folder, report in reports.items():
        assert len(report) > 3 and "<table" in report._repr_html_()
        for name, table in report.items():
            assert_equal(table, f"{folder}/{name}.csv")


def test_convert_writes_the_commands_files(db, rocpd):
    flags = ["-f", "csv", "pftrace", "--agent-index-value", "absolute", "--group-by-queue"]
    rocpd("convert", "-i", "sample", "-d", "command", "-o", "run", *flags)
    options = {"agent_index_value": "absolute", "group_by_queue": True}
    files = db.convert(["csv", "pftrace"], Path("module"), "run", **options)
    assert sorted(Path(file).name for file in files) == sorted(os.listdir("command"))
    for file in map(Path, files):
        assert file.read_bytes() == Path("command", file.name).read_bytes()


def test_errors_have_the_commands_messages(rocpd):
    Path("cut.db").write_bytes(Path("sample/node0/4100_results.db").read_bytes()[:5000])
    for word, sql in [
        ("none.db", "SELECT 1"),
        ("cut.db", "SELECT 1"),
        ("sample", "SELECT durtion"),
    ]:
        with pytest.raises(rocpd_sql.OperationalError) as raised:
            rocpd_sql.connect(word).sql(sql)
        assert rocpd("query", "-i", word, "--query", sql).stderr == f"error: {raised.value}\n"
    for wrong in [{"ranks": []}, {"engine": "x"}, {"memory_limit": 1}, {"start": "soon"}]:
        with pytest.raises(rocpd_sql.ProgrammingError):
            rocpd_sql.connect("sample", **wrong)
    with pytest.warns(rocpd_sql.ProfileWarning, match="cut.db") as warned:
        assert len(rocpd_sql.connect(["sample", "cut.db"], skip_unreadable=True).databases) == 4
    assert warned[0].filename == __file__


def test_workers_are_used(db, program, monkeypatch):
    monkeypatch.setenv("ROCPD_CLUSTER_TOKEN", "the-token-of-this-test")
    with subprocess.Popen([program, "worker"], stdout=subprocess.PIPE, text=True) as worker:
        try:
            address = worker.stdout.readline().strip()
            spread = rocpd_sql.connect("sample", workers=[address])
            sql = "SELECT name, sum(duration) FROM kernels GROUP BY name"
            assert list(spread.sql(sql)) == list(db.sql(sql))
            assert any("t1: ScanExec" in line for (line,) in spread.sql(f"EXPLAIN {sql}"))
        finally:
            worker.terminate()


def test_ctrl_c_and_interrupt_end_a_query_but_not_the_connection():
    db = rocpd_sql.connect("sample", engine="sqlite")
    # The timers run only because the query has released the GIL.
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        db.sql(ENDLESS)
    threading.Timer(0.5, db.interrupt).start()
    with pytest.raises(rocpd_sql.OperationalError, match="interrupted"):
        db.sql(ENDLESS)
    assert list(db.sql("SELECT count(DISTINCT rank) FROM kernels")) == [(4,)]


def test_a_huge_join_in_datafusion_can_be_interrupted():
    script = """if True:
        import threading, rocpd_sql
        db = rocpd_sql.connect("sample", engine="datafusion")
        threading.Timer(1, db.interrupt).start()
        db.sql("SELECT max(a.id + b.id + c.id + d.id) FROM regions a, regions b, regions c, regions d")
    """
    assert "interrupted" in python("-c", script).stderr


def python(*words):
    return subprocess.run([sys.executable, *words], capture_output=True, text=True, timeout=120)


def test_a_forked_child_gets_an_error_and_not_a_hang():
    script = """if True:
        import os, rocpd_sql
        db = rocpd_sql.connect("sample")
        db.sql("SELECT count(*) FROM kernels")
        if os.fork() == 0:
            print(len(rocpd_sql.connect("sample").sql("SELECT DISTINCT rank FROM kernels")))
            db.sql("SELECT count(*) FROM kernels")
        os.wait()
    """
    ran = python("-c", script)
    assert ran.stdout == "4\n" and "cannot be used after a fork" in ran.stderr


def test_the_package_needs_nothing_else():
    script = "import sys; sys.modules['sqlite3'] = None; import rocpd_sql as r\n"
    script += (
        "try: r.connect('none')\nexcept r.Error: print(len(r.connect('sample').summary()) > 0)"
    )
    assert python("-S", "-c", script).stdout == "True\n"


def test_the_commands_run_inside_python(rocpd):
    ran = python("-m", "rocpd_sql", "summary", "-i", "sample")
    assert (ran.returncode, ran.stdout) == (0, rocpd("summary", "-i", "sample").stdout)
    Path("rocpd2summary").write_text("import rocpd_sql.__main__ as m; raise SystemExit(m.main())")
    assert python("rocpd2summary", "-i", "sample").stdout == ran.stdout
    assert python("rocpd2summary", "-i", "none.db").returncode == 2


def test_the_commands_leave_the_rest_of_the_package_unloaded():
    script = "import sys, rocpd_sql.__main__; print(*sorted(m for m in sys.modules if 'rocpd' in m))"
    loaded = python("-c", script).stdout.split()
    assert loaded == ["rocpd_sql", "rocpd_sql.__main__", "rocpd_sql._native"]


@pytest.mark.parametrize(
    "script",
    [
        "from rocpd_sql import *; print(callable(connect))",
        "from rocpd_sql import connect; print(callable(connect))",
        "import rocpd_sql; print('connect' in dir(rocpd_sql))",
        "import rocpd_sql; print(not hasattr(rocpd_sql, 'missing'))",
    ],
)
def test_the_first_use_of_the_package_finds_its_names(script):
    assert python("-c", script).stdout == "True\n"


def test_a_name_that_a_user_has_replaced_stays_replaced():
    script = "import rocpd_sql as r; r.connect = 7; dir(r); hasattr(r, 'missing'); print(r.connect)"
    assert python("-c", script).stdout == "7\n"
