"""The log for those who audit it: its entries, and proofs that need only the public key."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from .. import inputs
from ..errors import IntegrityError, InvalidInputError
from ..log import merkle
from ..log.checkpoint import open_checkpoint
from ..log.entry import open_entry
from ..log.note import Verifier
from ..state.journal import read_entry, require_prefix
from ..tenant import Tenant

_PAGE = 128


@dataclass(frozen=True, slots=True, kw_only=True)
class LogEntry:
    """One commit. It holds opaque ids only, so it outlives every erasure."""

    index: int
    time: datetime
    operation: str
    principal: str
    policy_digest: str
    records: tuple[str, ...]
    """The ids of the records that it added."""
    changes: dict[str, int]
    """How many moves and edges of each kind it made."""
    detail: dict[str, Any]
    hash: str


@dataclass(frozen=True, slots=True)
class InclusionProof:
    index: int
    entry: bytes
    path: tuple[bytes, ...]
    checkpoint: str

    def verify(self, verifier_key: str) -> None:
        """Raises `IntegrityError` unless the entry stands in the log that the checkpoint signs."""
        tree = open_checkpoint(self.checkpoint, Verifier.parse(verifier_key))
        leaf = merkle.leaf_hash(self.entry)
        merkle.check_inclusion(leaf, self.index, tree.size, self.path, tree.root)


@dataclass(frozen=True, slots=True)
class ConsistencyProof:
    old_checkpoint: str
    checkpoint: str
    path: tuple[bytes, ...]

    def verify(self, verifier_key: str) -> None:
        """Raises `IntegrityError` unless the newer log extends the older."""
        verifier = Verifier.parse(verifier_key)
        old = open_checkpoint(self.old_checkpoint, verifier)
        new = open_checkpoint(self.checkpoint, verifier, origin=old.origin)
        merkle.check_consistency(old.size, new.size, self.path, old.root, new.root)


def entries(tenant: Tenant, start: int) -> Iterator[LogEntry]:
    with tenant.reading() as view:
        size = view.size
    while start < size:
        with tenant.reading() as view:
            rows = view.rows.entries(start, min(_PAGE, size - start))
        if not rows:
            raise IntegrityError(f"Entry {start} is missing from the log.", code="missing_entry")
        for row in rows:
            entry = open_entry(start, row.body, row.signature, tenant.keyring.signer.verifier)
            yield LogEntry(
                index=start,
                time=inputs.to_datetime(entry.time),
                operation=entry.operation,
                principal=entry.principal,
                policy_digest=entry.policy,
                records=tuple(birth.id for birth in entry.records),
                changes=dict(Counter(change.action for change in entry.changes)),
                detail=entry.detail,
                hash=merkle.leaf_hash(row.body).hex(),
            )
            start += 1


def checkpoint(tenant: Tenant) -> str:
    with tenant.reading() as view:
        return tenant.sign_checkpoint(view)


def prove_inclusion(tenant: Tenant, index: int) -> InclusionProof:
    with tenant.reading() as view:
        if index >= view.size:
            raise InvalidInputError(f"index is past the end of the log, at {view.size}")
        _, body = read_entry(view.rows, view.keyring, index)
        path = merkle.prove_inclusion(index, view.size, view.rows.nodes)
        proof = InclusionProof(index, body, tuple(path), tenant.sign_checkpoint(view))
    proof.verify(tenant.keyring.signer.verifier.key)
    return proof


def prove_consistency(tenant: Tenant, note: str) -> ConsistencyProof:
    old = open_checkpoint(note, tenant.keyring.signer.verifier)
    with tenant.reading() as view:
        require_prefix(view.rows, old, view.tip.frontier, "the checkpoint that was given")
        path = merkle.prove_consistency(old.size, view.size, view.rows.nodes)
        return ConsistencyProof(note, tenant.sign_checkpoint(view), tuple(path))
