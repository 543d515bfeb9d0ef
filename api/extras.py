"""The optional dependencies of the ways in. The library's own form of this is private."""

from collections.abc import Iterator
from contextlib import contextmanager

from memory_ledger import UnavailableError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wraps the imports of an extra, so that a missing one names its install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UnavailableError(
            f"This needs the package {error.name}. In a clone of memory-ledger, run: "
            f'pip install ".[{extra}]"',
            code="missing_extra",
        ) from None
