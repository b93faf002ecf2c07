"""Cursors and rows, as in `sqlite3`."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Callable, Optional, Union

from ._errors import ProgrammingError

if TYPE_CHECKING:
    from ._connection import Connection

Parameters = Union[Sequence[Any], Mapping[str, Any]]
RowFactory = Optional[Callable[[Any, tuple[Any, ...]], Any]]


class Cursor:
    """A DB-API cursor.

    >>> cursor = db.execute("SELECT count(*) AS n FROM kernels WHERE duration < ?", [0])
    >>> cursor.description[0][0], cursor.fetchall()
    ('n', [(0,)])
    """

    rowcount = -1
    lastrowid = None

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.row_factory = connection.row_factory
        self.arraysize = 1
        self.description: tuple[tuple[Any, ...], ...] | None = None
        self._rows: Iterator[tuple[Any, ...]] | None = iter(())

    def execute(self, sql: str, parameters: Parameters = ()) -> Cursor:
        """Runs one statement."""
        self._forget()
        result = self.connection.sql(sql, parameters)
        self.description = tuple((name, *[None] * 6) for name in result.columns) or None
        self._rows = iter(result)
        return self

    def executemany(self, sql: str, parameters: Iterable[Parameters]) -> Cursor:
        """Runs one statement once for each set of parameters."""
        self._forget()
        for values in parameters:
            self.connection.sql(sql, values)
        return self

    def executescript(self, sql: str) -> Cursor:
        """Runs several statements, and drops their results."""
        self._forget()
        self.connection._session.script(sql)
        return self

    def fetchone(self) -> Any:
        """The next row, or `None`."""
        return next(self, None)

    def fetchmany(self, size: int | None = None) -> list[Any]:
        """The next `size` rows, by default `arraysize`."""
        size = self.arraysize if size is None else size
        return list(itertools.islice(self._made_rows(), size if size >= 0 else None))

    def fetchall(self) -> list[Any]:
        """All remaining rows."""
        return list(self._made_rows())

    def close(self) -> None:
        """Lets go of the result."""
        self._rows = None

    def setinputsizes(self, sizes: object) -> None:
        """Does nothing, as the DB-API allows."""

    def setoutputsize(self, size: object, column: object = None) -> None:
        """Does nothing, as the DB-API allows."""

    def __iter__(self) -> Cursor:
        return self

    def __next__(self) -> Any:
        return next(self._made_rows())

    def _forget(self) -> None:
        self._made_rows()
        self.description, self._rows = None, iter(())

    def _made_rows(self) -> Iterator[Any]:
        if self._rows is None:
            raise ProgrammingError("the cursor is closed")
        if self.row_factory is None:
            return self._rows
        # `sqlite3.Row` takes no cursor but its own module's.
        is_sqlites = self.row_factory is getattr(sys.modules.get("sqlite3"), "Row", None)
        return map(Row if is_sqlites else self.row_factory, itertools.repeat(self), self._rows)


class Row:
    """A row whose values are found by position, or by name in any case.

    >>> cursor = db.cursor()
    >>> cursor.row_factory = Row
    >>> cursor.execute("SELECT 7 AS Rank").fetchone()["rank"]
    7
    """

    __slots__ = ("_description", "_values")

    def __init__(self, cursor: Cursor, values: tuple[Any, ...]) -> None:
        self._description, self._values = cursor.description or (), values

    def keys(self) -> list[str]:
        """The names of the columns."""
        return [column[0] for column in self._description]

    def __getitem__(self, key: int | slice | str) -> Any:
        if not isinstance(key, str):
            return self._values[key]
        for column, value in zip(self._description, self._values):
            if column[0].lower() == key.lower():
                return value
        raise IndexError(f"no column `{key}`")

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Row) and (self.keys(), *self) == (other.keys(), *other)

    def __hash__(self) -> int:
        return hash(self._values)

    def __repr__(self) -> str:
        return f"Row({dict(zip(self.keys(), self._values))})"
