from collections.abc import Sequence

from ..beliefs.record import Record
from ..state.view import View
from ..tenant import Tenant


def flush_reads(tenant: Tenant) -> None:
    pass


def readers_of(view: View, records: Sequence[Record]) -> dict[str, set[str]]:
    return {}
