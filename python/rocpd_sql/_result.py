"""Tables of results, and the ways to hand them to other libraries."""

from __future__ import annotations

import html
import itertools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

    from . import _native

_ROWS_SHOWN = 20
_CHARACTERS_SHOWN = 80


class Result:
    """A query's rows. It is complete, can be read many times, and outlives its connection.

    >>> result = db.sql("SELECT name, duration FROM kernels")
    >>> result.columns
    ['name', 'duration']
    >>> len(result) == len(list(result)) == len(result.to_pandas())
    True
    """

    def __init__(self, answer: _native.Answer) -> None:
        self._answer = answer

    @property
    def columns(self) -> list[str]:
        """The names of the columns, as SQLite gives them. They may repeat."""
        return self._answer.names()

    def __len__(self) -> int:
        return len(self._answer)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return itertools.chain.from_iterable(self._answer.batches())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The Arrow PyCapsule interface, which pyarrow, Polars and DuckDB read without a copy."""
        return self._answer.stream(list(enumerate(self.columns)))

    def to_arrow(self) -> pyarrow.Table:
        """A `pyarrow.Table`. A column that mixes types, as SQLite allows, is a dense union."""
        import pyarrow

        return pyarrow.table(self)

    def to_pandas(self) -> pandas.DataFrame:
        """A `pandas.DataFrame`. It is made several times faster if pyarrow is installed.

        An integer column with NULLs is `Int64`, since floats would round timestamps. A column
        that mixes types holds Python objects.
        """
        import pandas

        classes = self._answer.classes()
        columns = self._pandas_columns() if _has_pyarrow() else {}
        for position, kind in enumerate(classes):
            if position not in columns:
                values = self._answer.column(position)
                integers = "Int64" if kind == "integer" and None in values else "int64"
                dtype = {"integer": integers, "real": "float64", "text": None}.get(kind, object)
                columns[position] = pandas.Series(values, dtype=dtype)
        frame = pandas.DataFrame(dict(sorted(columns.items())), copy=False)
        frame.columns = pandas.Index(self.columns)
        return frame

    def to_polars(self) -> polars.DataFrame:
        """A `polars.DataFrame`. A name that repeats gets `:1`, `:2` and so on.

        A column that mixes types holds Python objects.
        """
        import polars

        names, plain = _distinct(self.columns), self._plain_columns()
        frame = polars.DataFrame(_Stream(self._answer, [(at, names[at]) for at in plain]))

        def column(position: int, name: str) -> polars.Series:
            if position in plain:
                return frame.to_series(plain.index(position))
            return polars.Series(name, self._answer.column(position), dtype=polars.Object)

        return polars.DataFrame({name: column(at, name) for at, name in enumerate(names)})

    def _plain_columns(self) -> list[int]:
        return [at for at, kind in enumerate(self._answer.classes()) if kind != "mixed"]

    def _pandas_columns(self) -> dict[int, pandas.Series]:
        import pandas
        import pyarrow

        def convert(column: pyarrow.ChunkedArray) -> pandas.Series:
            if column.type == pyarrow.int64() and column.null_count:
                return column.to_pandas(types_mapper=lambda _: pandas.Int64Dtype())
            return column.to_pandas()

        plain = self._plain_columns()
        table = pyarrow.table(_Stream(self._answer, [(at, str(at)) for at in plain]))
        return dict(zip(plain, map(convert, table.columns)))

    def _preview(self) -> tuple[list[list[str]], str]:
        rows = [self.columns, *itertools.islice(self, _ROWS_SHOWN)]
        count = f"{len(self):,} row{'' if len(self) == 1 else 's'}"
        cut = f", the first {_ROWS_SHOWN} shown" if len(self) > _ROWS_SHOWN else ""
        return [[_shown(value) for value in row] for row in rows], count + cut

    def __repr__(self) -> str:
        rows, footer = self._preview()
        widths = [max(map(len, column)) for column in zip(*rows)]
        pads = [str.ljust if kind == "text" else str.rjust for kind in self._answer.classes()]
        cells = ([pad(cell, width) for pad, cell, width in zip(pads, row, widths)] for row in rows)
        return "\n".join([*("  ".join(row).rstrip() for row in cells), f"({footer})"])

    def _repr_html_(self) -> str:
        (header, *rows), footer = self._preview()

        def line(cells: list[str], tag: str) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

        body = "".join(line(row, "td") for row in rows)
        # The classes keep a notebook from setting `$` in a name as mathematics.
        return (
            f'<table class="tex2jax_ignore mathjax_ignore"><thead>{line(header, "th")}</thead>'
            f"<tbody>{body}</tbody></table><small>{footer}</small>"
        )


class Report(Mapping[str, Result]):
    """Tables by name, in the order in which the command line shows them.

    >>> report = db.summary()
    >>> report["kernels_summary"].columns[0]
    'Name'
    """

    def __init__(self, tables: list[tuple[str, _native.Answer]], notes: list[str]) -> None:
        self._tables = {name: Result(answer) for name, answer in tables}
        self.notes = notes
        """What the profile lacks for further tables, and how to record it."""

    def __getitem__(self, name: str) -> Result:
        return self._tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __repr__(self) -> str:
        return "\n\n".join([*(f"{name}:\n{table!r}" for name, table in self.items()), *self.notes])

    def _repr_html_(self) -> str:
        tables = (f"<h4>{html.escape(name)}</h4>{it._repr_html_()}" for name, it in self.items())
        return "".join([*tables, *(f"<p>{html.escape(note)}</p>" for note in self.notes)])


class _Stream:
    """Some columns of an answer, by position and under new names."""

    def __init__(self, answer: _native.Answer, columns: list[tuple[int, str]]) -> None:
        self._answer, self._columns = answer, columns

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._answer.stream(self._columns)


def _has_pyarrow() -> bool:
    try:
        import pyarrow
    except ImportError:
        return False
    # Earlier versions cannot hand string views to pandas.
    return int(pyarrow.__version__.split(".")[0]) >= 18


def _distinct(names: list[str]) -> list[str]:
    distinct: list[str] = []
    for name in names:
        numbered = (f"{name}:{number}" for number in itertools.count(1))
        free = (other for other in numbered if other not in names and other not in distinct)
        distinct.append(next(free) if name in distinct else name)
    return distinct


def _shown(value: object) -> str:
    text = "NULL" if value is None else str(value)
    if len(text) > _CHARACTERS_SHOWN:
        text = text[: _CHARACTERS_SHOWN - 1] + "…"
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
