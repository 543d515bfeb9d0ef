"""The ledger of one tenant."""

import os
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, Literal, Self

from . import inputs
from .actions import compensation
from .actions.decision import Compensation, Replay
from .actions.replay import replay
from .commit import commit
from .compliance import erasure, proofs, verification
from .compliance.proofs import ConsistencyProof, InclusionProof, LogEntry
from .compliance.receipt import Receipt
from .compliance.selection import ErasurePreview, parse_selector
from .compliance.verification import Report
from .errors import InvalidInputError
from .ingest import importing
from .ingest.importing import ImportReport
from .keys.root import RootKey
from .opening import open_tenant
from .presence import Presence
from .principal import Caller, Principal, parse_principal, require_role
from .rulebook import PolicyInfo, Rulebooks, check_bundle, store_policy
from .session import Session
from .settings import parse_settings
from .tenant import Options, Tenant
from .vectors.index import Embedder, Vectors

_Path = str | os.PathLike[str]


class Ledger:
    """Made by `Ledger.open`. Safe across threads, processes and fork."""

    def __init__(self, tenant: Tenant) -> None:
        self._tenant = tenant

    @classmethod
    def open(
        cls,
        target: _Path | Mapping[str, _Path],
        *,
        keys: _Path | Mapping[str, _Path] | None = None,
        root_key: _Path | bytes | RootKey | None = None,
        tenant: str = "default",
        embedder: Embedder | None = None,
        index: Literal["sealed", "pgvector"] = "sealed",
        policy: str | None = None,
        clock: Callable[[], datetime] | None = None,
        recovering: bool = False,
        create: bool = True,
        cache_bytes: int = 256 << 20,
    ) -> Self:
        """Opens the ledger in the folder `target`, and makes it on first use unless told not to.

        `keys` is the key store's folder, by default `target/keys`; `root_key` is by default a
        file in it. Either store may be a postgresql:// URL, or a map from tenants' names to
        places, with "*" for the rest.
        With `recovering`, a store that was rolled back or damaged opens for reading.
        """
        if clock is not None and not callable(clock):
            raise InvalidInputError("clock must be a function that returns an aware datetime")
        options = Options(
            clock=clock or (lambda: datetime.now(UTC)),
            cache_bytes=inputs.count(cache_bytes, "cache_bytes"),
            recovering=inputs.flag(recovering, "recovering"),
            rulebooks=Rulebooks(policy),
            vectors=Vectors(embedder, index),
        )
        name, create = inputs.identifier(tenant, "tenant"), inputs.flag(create, "create")
        return cls(open_tenant(target, keys, root_key, name, options, create=create))

    def close(self) -> None:
        self._tenant.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def verifier_key(self) -> str:
        """The public key that checks this ledger's checkpoints, proofs and receipts."""
        return self._tenant.keyring.signer.verifier.key

    @property
    def size(self) -> int:
        """How many entries the log has."""
        with self._tenant.reading() as view:
            return view.size

    def session(
        self,
        user: str,
        *,
        agent: str | None = None,
        id: str | None = None,
        task: str | None = None,
        group: str | None = None,
        principal: Principal | None = None,
    ) -> Session:
        """An `id` belongs to its user. Without one, each call begins a new session."""
        caller = Caller(
            parse_principal(principal),
            inputs.identifier(user, "user"),
            inputs.optional_identifier(id, "id") or os.urandom(12).hex(),
            inputs.optional_identifier(agent, "agent"),
            inputs.optional_identifier(task, "task"),
            inputs.optional_identifier(group, "group"),
        )
        return Session(Presence(self._tenant, caller, named=id is not None))

    def set_policy(
        self,
        *,
        data: Mapping[str, Any] | None = None,
        bundle: bytes | Literal["shipped"] | None = None,
        principal: Principal | None = None,
    ) -> None:
        """Replaces the policy's settings, its compiled Rego, or both, as one log entry."""
        caller = parse_principal(principal)
        require_role(caller, "admin", "set the policy")
        if data is None and bundle is None:
            raise InvalidInputError("give data, bundle or both")
        settings = None if data is None else parse_settings(data)
        module = None if bundle is None else check_bundle(bundle)
        commit(
            self._tenant,
            caller,
            "policy",
            lambda plan: store_policy(plan, settings, module),
            anchored=True,
        )

    def policy(self) -> PolicyInfo:
        """The policy in force."""
        with self._tenant.reading() as view:
            return self._tenant.rulebooks.in_force(view).info()

    def replay(
        self, decision_id: str, *, current: bool = False, principal: Principal | None = None
    ) -> Replay:
        """Puts a decision's recorded facts to the policy that made it, or to the `current` one."""
        caller = parse_principal(principal)
        require_role(caller, "auditor", "replay a decision")
        id, current = inputs.identifier(decision_id, "decision_id"), inputs.flag(current, "current")
        return replay(self._tenant, caller, id, current=current)

    def compensations(self, *, principal: Principal | None = None) -> list[Compensation]:
        """The actions that were begun on support since revoked, and are not yet made good."""
        caller = parse_principal(principal)
        require_role(caller, "reviewer", "list compensations")
        return compensation.pending(self._tenant, caller)

    def on_compensation(self, action: str, handler: Callable[[Compensation], object]) -> None:
        """Registers, in this process, how to undo an action that the settings call reversible.

        A crash can make the handler run twice: use the decision's id as an idempotency key.
        """
        compensation.register(self._tenant, action, handler)

    def compensate(self) -> int:
        """Runs the handlers for what another process revoked, or what failed before."""
        return compensation.run_handlers(self._tenant)

    def mark_compensated(
        self, decision_id: str, *, evidence: str, principal: Principal | None = None
    ) -> None:
        """Takes an action off the list, with a note of how it was made good."""
        caller = parse_principal(principal)
        require_role(caller, "reviewer", "close a compensation")
        id, note = inputs.identifier(decision_id, "decision_id"), inputs.text(evidence, "evidence")
        compensation.mark_compensated(self._tenant, caller, id, note)

    def import_file(
        self,
        path: _Path,
        *,
        user: str = importing.DEFAULT_USER,
        source: str = importing.DEFAULT_SOURCE,
        principal: Principal | None = None,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> ImportReport:
        """Imports JSON Lines. `user` and `source` apply to the rows that name none.

        `progress` is told the phase, "checking" or "importing", and the work done and in all.
        """
        caller = parse_principal(principal)
        return importing.import_file(self._tenant, caller, path, user, source, progress)

    def preview_erase(
        self,
        *,
        subject: str | None = None,
        memory: str | None = None,
        sources: bool = False,
        principal: Principal | None = None,
    ) -> ErasurePreview:
        """What `erase` would take."""
        selector = parse_selector(subject, memory, sources)
        return erasure.preview(self._tenant, parse_principal(principal), selector)

    def erase(
        self,
        *,
        subject: str | None = None,
        memory: str | None = None,
        reason: str = "unspecified",
        reference: str | None = None,
        sources: bool = False,
        expect: str | None = None,
        principal: Principal | None = None,
    ) -> Receipt:
        """Destroys the keys of a subject's records, or of one memory and its earlier versions,
        and of all that descends from them. `sources` also takes the memory's evidence.

        `reason` and `reference` stay readable for ever, so they must hold no personal data.
        """
        selector = parse_selector(subject, memory, sources)
        caller = parse_principal(principal)
        return erasure.erase(self._tenant, caller, selector, reason, reference, expect)

    def checkpoint(self) -> str:
        """A signed note of the log's size and root. Keep it elsewhere, and give it to `verify`."""
        return proofs.checkpoint(self._tenant)

    def entries(self, *, start: int = 0) -> Iterator[LogEntry]:
        return proofs.entries(self._tenant, inputs.count(start, "start"))

    def prove_inclusion(self, index: int) -> InclusionProof:
        return proofs.prove_inclusion(self._tenant, inputs.count(index, "index"))

    def prove_consistency(self, checkpoint: str) -> ConsistencyProof:
        """Proves that today's log extends an earlier checkpoint."""
        return proofs.prove_consistency(self._tenant, inputs.text(checkpoint, "checkpoint"))

    def verify(
        self, *, checkpoint: str | None = None, progress: Callable[[int, int], None] | None = None
    ) -> Report:
        """Checks every entry, row and key. `progress` is told the entries done and in all."""
        note = None if checkpoint is None else inputs.text(checkpoint, "checkpoint")
        return verification.verify(self._tenant, note, progress)
