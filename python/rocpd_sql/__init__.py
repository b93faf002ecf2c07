"""SQL over AMD's rocpd GPU profiles, read in place.

>>> import rocpd_sql
>>> db = rocpd_sql.connect("sample")
>>> frame = db.sql("SELECT rank, name, duration FROM kernels").to_pandas()
>>> list(frame.columns)
['rank', 'name', 'duration']
"""

from importlib import import_module as _import_module

from . import _native

__version__: str = _native.VERSION

apilevel = "2.0"
paramstyle = "qmark"
threadsafety = 2

# The commands start here too. Importing the rest, or even `typing`, would double a short query.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._api import *
else:

    def __getattr__(name: str) -> object:
        if name == "__all__" or not name.startswith("_"):
            api = _import_module("._api", __name__)
            if hasattr(api, name):
                return getattr(api, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*__getattr__("__all__"), *globals()})


del TYPE_CHECKING
