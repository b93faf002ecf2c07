"""The examples in the docstrings run."""

import doctest
import importlib

import pytest


@pytest.mark.parametrize("name", ["", "._connection", "._cursor", "._result"])
@pytest.mark.filterwarnings("ignore::rocpd_sql.ProfileWarning")
def test_docstrings(db, name):
    failed, tried = doctest.testmod(
        importlib.import_module(f"rocpd_sql{name}"), extraglobs={"db": db}
    )
    assert failed == 0 and tried > 0
