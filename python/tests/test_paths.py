"""Any name that the file system allows works as an input and as an output."""

import os
import shutil
from pathlib import Path

import pytest
import rocpd_sql

COUNT = "SELECT count(*) FROM kernels"


@pytest.mark.parametrize("name", ["a b 計測 100%25 #1 ?x [y]*", os.fsdecode(b"mesur\xe9")])
def test_an_awkward_name(db, name):
    expected = db.execute(COUNT).fetchall()
    shutil.copytree("sample", name)
    for word in (name, Path(name), os.fsencode(name)):
        copy = rocpd_sql.connect(word)
        assert all(os.path.isfile(path) for path in copy.databases)
        assert copy.execute(COUNT).fetchall() == expected
    [export] = copy.convert("parquet", output_path=Path("out", name), output_file=name)
    assert export == f"out/{name}/{name}_parquet" and os.path.isdir(export)
    assert rocpd_sql.connect(export).execute(COUNT).fetchall() == expected


def test_inputs_are_found_and_spared_after_a_change_of_folder(db, monkeypatch):
    expected = db.execute(COUNT).fetchall()
    [path] = db.convert("parquet", output_path=".")
    export = rocpd_sql.connect(path)
    monkeypatch.chdir("sample")
    assert export.execute("SELECT count(name) FROM kernels").fetchall() == expected
    with pytest.raises(rocpd_sql.Error, match="would replace the input"):
        export.convert("parquet", output_path="..")
