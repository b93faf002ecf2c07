"""The examples in the docstrings and in the manual run."""

import doctest
import importlib
import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("name", ["", "._connection", "._cursor", "._result"])
@pytest.mark.filterwarnings("ignore::rocpd_sql.ProfileWarning")
def test_docstrings(db, name):
    failed, tried = doctest.testmod(
        importlib.import_module(f"rocpd_sql{name}"), extraglobs={"db": db}
    )
    assert failed == 0 and tried > 0


def test_the_manual_goes_from_a_folder_to_a_plot(manual, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example, names)
    assert Path("ranks.png").read_bytes().startswith(b"\x89PNG")
    # The sample's rank 2 arrives last at every collective, so it waits least in them.
    assert names["milliseconds"]["communication"].idxmin() == 2
