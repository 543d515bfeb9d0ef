"""Memory Ledger: a secure transactional memory for AI agents.

`__init__.pyi` lists the public names. Each is imported on first use, so that `--help`, the client
and `verify_receipt` load no database code.
"""

import importlib as _importlib
import re as _re

_STUB = __spec__.loader.get_data(f"{__path__[0]}/__init__.pyi").decode()
_IMPORTS = _re.findall(r"(?m)^from (\S+) import \W*(\w+) as", _STUB)
_MODULES = {name: module for module, name in _IMPORTS}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(_importlib.import_module(_MODULES[name], __name__), name)
    return value


def __dir__() -> list[str]:
    return __all__
