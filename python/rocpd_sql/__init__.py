"""SQL over AMD's rocpd GPU profiles, read in place.

>>> import rocpd_sql
>>> db = rocpd_sql.connect("sample")
>>> frame = db.sql("SELECT rank, name, duration FROM kernels").to_pandas()
>>> list(frame.columns)
['rank', 'name', 'duration']
"""

from . import _native
from ._connection import Connection, connect, execute
from ._cursor import Cursor, Row
from ._errors import (
    DatabaseError,
    Error,
    NotSupportedError,
    OperationalError,
    ProfileWarning,
    ProgrammingError,
)
from ._result import Report, Result

__version__: str = _native.VERSION

apilevel = "2.0"
paramstyle = "qmark"
threadsafety = 2

__all__ = [
    "Connection",
    "Cursor",
    "DatabaseError",
    "Error",
    "NotSupportedError",
    "OperationalError",
    "ProfileWarning",
    "ProgrammingError",
    "Report",
    "Result",
    "Row",
    "connect",
    "execute",
]
