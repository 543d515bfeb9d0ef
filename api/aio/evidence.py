"""The verbs of `ledger.evidence`, awaited."""

from ..client.evidence import RemoteEvidence
from .threads import Twin, awaitable


class AsyncEvidence(Twin):
    export = awaitable(RemoteEvidence.export)
    export_page = awaitable(RemoteEvidence.export_page)
    disclose = awaitable(RemoteEvidence.disclose)
    cosign = awaitable(RemoteEvidence.cosign)
