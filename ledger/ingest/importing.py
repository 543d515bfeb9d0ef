"""Imports a file: checks all of it, then commits it in batches, skipping what is already there."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import msgspec

from .. import inputs
from ..beliefs.record import Content, Record
from ..commit import commit
from ..errors import LedgerError
from ..model import Scope
from ..principal import DEFAULT_PRINCIPAL, Caller, Principal, parse_source
from ..results import ImportReport
from ..service.idempotency import once
from ..state.chain import ATTACHED
from ..state.plan import Plan
from ..state.scopes import scopes_of
from ..tenant import Tenant
from ..writes.consent import may_embed
from ..writes.draft import Draft, check_draft
from ..writes.rules import fire_rules
from ..writes.settling import settle
from ..writes.staging import check_admission, stage
from ..writes.writer import Writer
from .jsonl import JsonLines, Row, naming_line, open_jsonl

Progress = Callable[[str, int, int], None]
DEFAULT_USER, DEFAULT_SOURCE = "default", "external:import"
_BATCH_ROWS, _BATCH_CHARACTERS = 500, 4 << 20


class _Digests:
    def __init__(self) -> None:
        self.known: set[str] = set()

    def add(self, record: Record) -> None:
        if record.content is not None and record.content.import_digest:
            self.known.add(record.content.import_digest)


def check_import(
    path: str | os.PathLike[str], *, user: str = DEFAULT_USER, source: str = DEFAULT_SOURCE
) -> int:
    """Checks a file without a ledger, and counts its rows. An error names the bad line."""
    now = inputs.instant(datetime.now(UTC), "now")
    with open_jsonl(path, inputs.identifier(user, "user"), parse_source(source)) as file:
        return _check(file, DEFAULT_PRINCIPAL, now, None, None)


def import_file(
    tenant: Tenant,
    principal: Principal,
    path: object,
    user: object,
    source: object,
    progress: Progress | None,
) -> ImportReport:
    with open_jsonl(path, inputs.identifier(user, "user"), parse_source(source)) as file:
        with tenant.reading() as view:
            admit = partial(check_admission, view, tenant.rulebooks.in_force(view))
            total = _check(file, principal, view.now, admit, progress)
        session, done, imported = os.urandom(12).hex(), 0, 0
        for batch in _batches(_with_digests(file.rows())):
            embedded = _with_vectors(tenant, batch, done)
            decide = partial(_import_batch, tenant, principal, session, embedded)
            imported += len(
                commit(tenant, principal, "import", partial(_once, principal, done, decide))
            )
            done += len(batch)
            if progress:
                progress("importing", done, total)
    return ImportReport(done, imported, done - imported)


def _once(
    principal: Principal, part: int, decide: Callable[[Plan], list[str]], plan: Plan
) -> list[str]:
    """Digests go when their rows are erased, so they cannot stop a retry from undoing that."""
    return once(
        plan, principal, "import", lambda: decide(plan), lambda ids: ids or None, list, part=part
    )


def _check(
    file: JsonLines,
    principal: Principal,
    now: int,
    admit: Callable[[Caller, Draft], None] | None,
    progress: Progress | None,
) -> int:
    count = 0
    for count, row in enumerate(file.rows(), 1):
        with naming_line(row.line):
            caller = Caller(principal, row.user, "")
            check_draft(row.draft, caller, now)
            if admit is not None:
                admit(caller, row.draft)
        if progress and not count % _BATCH_ROWS:
            progress("checking", file.read_bytes, file.size_bytes)
    if progress:
        progress("checking", file.size_bytes, file.size_bytes)
    return count


def _with_digests(rows: Iterator[Row]) -> Iterator[Row]:
    """Equal rows are numbered, because a person can say the same thing twice."""
    repeats: Counter[bytes] = Counter()
    for row in rows:
        said = msgspec.json.encode((row.user, row.agent, row.session, row.draft), order="sorted")
        digest = hashlib.sha256(said).digest()[:16]
        repeats[digest] += 1
        draft = replace(row.draft, import_digest=f"{digest.hex()}/{repeats[digest]}")
        yield replace(row, draft=draft)


def _batches(rows: Iterator[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    characters = 0
    for row in rows:
        batch.append(row)
        characters += len(row.draft.text)
        if len(batch) == _BATCH_ROWS or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _with_vectors(tenant: Tenant, batch: list[Row], done: int) -> list[Row]:
    """Embeds the rows that no earlier import brought, and leaves out the others."""
    if not tenant.vectors.has_embedder:
        return batch
    with tenant.reading() as view:
        users = {user: view.keyring.find_pseudonym(user) for user in {row.user for row in batch}}
        known = {user: view.scope(k.id).index(_Digests).known for user, k in users.items() if k}
        new = [row for row in batch if row.draft.import_digest not in known.get(row.user, ())]
        free = [row for row in new if may_embed(view, row.user, row.draft)]
    try:
        vectors = tenant.vectors.embed([row.draft.text for row in free])
    except LedgerError as error:
        if not done:
            raise
        raise type(error)(
            f"The first {done:,} rows are imported, and a rerun skips them. "
            f"At line {batch[0].line} or later: {error}",
            code=error.code,
        ) from None
    by_row = {row.draft.import_digest: vector for row, vector in zip(free, vectors, strict=True)}
    return [
        replace(row, draft=replace(row.draft, vector=by_row.get(row.draft.import_digest)))
        for row in new
    ]


def _import_batch(
    tenant: Tenant, principal: Principal, session: str, batch: list[Row], plan: Plan
) -> list[str]:
    rulebook, imported = tenant.rulebooks.in_force(plan), []
    for row in batch:
        caller = Caller(principal, row.user, row.session or session, row.agent)
        scopes = scopes_of(caller, plan.keyring.pseudonym(row.user), plan.keyring)
        chain, digest = scopes.chains[Scope.USER], row.draft.import_digest
        if digest in plan.scope(chain).index(_Digests).known:
            continue
        writer = Writer(plan, scopes, rulebook)
        with naming_line(row.line):
            staged = stage(writer, row.draft)
        record = settle(writer, staged)
        # Each row is a step in time, so the outcome does not depend on where a batch ends.
        fire_rules(writer)
        plan.pending.stated.clear()
        if record.id == staged.key.id:
            imported.append(record.id)
        else:
            # Without a trace of this row, a rerun would put it over a newer version.
            trace = Content(kind="note", observed_at=plan.now, import_digest=digest)
            plan.link(record, ATTACHED, plan.add(staged.key, chain, trace))
    return imported
