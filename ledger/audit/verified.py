"""Keeps the result of the last verification where every worker finds it. It lies outside the log,
which a verification must not extend, and is sealed so that the data store cannot make one up."""

from contextlib import suppress

import msgspec

from ..errors import LedgerError
from ..inputs import to_datetime
from ..results import Report
from ..store.audit import ViewerRows
from ..store.data import DataRows
from ..tenant import Tenant
from .results import Verification

_ROW, _CONTEXT = "verification", "the last verification"


def note_verification(tenant: Tenant, report: Report) -> None:
    if tenant.recovering:
        return
    plain = msgspec.json.encode(Verification(to_datetime(tenant.now()), report))
    sealed = tenant.keyring.naming.seal(plain, _CONTEXT)
    # A store that cannot be written is still verified. No view is taken, since a damaged log
    # would refuse one, and that is the result that matters most.
    with suppress(LedgerError), tenant.data.write(tenant.id) as connection:
        ViewerRows(DataRows(connection, tenant.id)).put(_ROW, sealed)


def last_verification(tenant: Tenant) -> Verification | None:
    with tenant.data.read() as connection:
        stored = ViewerRows(DataRows(connection, tenant.id)).sealed([_ROW])
    if _ROW not in stored:
        return None
    plain = tenant.keyring.naming.unseal(stored[_ROW], _CONTEXT)
    return msgspec.json.decode(plain, type=Verification)
