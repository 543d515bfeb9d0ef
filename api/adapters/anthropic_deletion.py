"""Erases files, and spares the others.

Erasure follows copies, so deleting two notes would take the file that they were merged into. Such
a file first gets a new version that does not descend from them, and carries the same labels.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from memory_ledger import Memory, NotFoundError, Scope, State

from ..extras import needs_extra
from .anthropic_files import ROOT, File, changed_meanwhile, files_near, is_within, version
from .commits import has_reason, retrying, took_effect

with needs_extra("anthropic"):
    from anthropic.lib.tools import ToolError

if TYPE_CHECKING:
    from memory_ledger import Receipt, RemoteSession, Session

_IDS_AT_ONCE = 10_000


def erase_within(
    path: str,
    session: "Session | RemoteSession",
    aside: Callable[[], "Session | RemoteSession"],
    *,
    confirmed: bool,
) -> list["Receipt"]:
    """No receipt means that nothing was there. `aside` opens a session that no model reads."""
    receipts: list[Receipt] = []

    def attempt() -> bool:
        survey = aside()
        files = files_near(survey, ROOT, None)
        doomed = _versions_within(path, files)
        if not doomed:
            return False
        named = set(doomed)
        others = [f for f in files if f.memory.state is State.ACTIVE and f.memory.id not in named]
        known = _with_ancestors(survey, others, files)
        reached = _descendants(named, known)
        for file in others:
            if file.memory.id in reached:
                _spare(file, _surviving_sources(file.memory, known, reached), survey, aside())
        try:
            receipts.append(session.forget(doomed[:_IDS_AT_ONCE], confirmed=confirmed))
        except NotFoundError:
            raise changed_meanwhile() from None
        return len(doomed) > _IDS_AT_ONCE

    while retrying(attempt):
        pass
    return receipts


def _versions_within(path: str, files: list[File]) -> list[str]:
    """Every version of the files that are there now, candidates and earlier names included."""
    places = {file.key: file.path for file in files}
    places |= {file.key: file.path for file in files if file.memory.state is State.ACTIVE}
    return [
        file.memory.id
        for file in files
        if is_within(places[file.key], path) and not has_reason(file.memory, "retained")
    ]


def _sources(memory: Memory) -> tuple[str, ...]:
    return *memory.derived_from, *memory.copied_from


def _with_ancestors(
    survey: "Session | RemoteSession", roots: Iterable[File], files: Iterable[File]
) -> dict[str, Memory]:
    at_hand = {file.memory.id: file.memory for file in files}
    known: dict[str, Memory] = {}
    waiting = [root.memory.id for root in roots]
    met = set(waiting)
    for id in waiting:
        with suppress(NotFoundError):
            known[id] = at_hand.get(id) or survey.get(id, any_state=True)
            waiting += [source for source in _sources(known[id]) if source not in met]
            met.update(_sources(known[id]))
    return known


def _descendants(roots: set[str], known: dict[str, Memory]) -> set[str]:
    children: dict[str, list[str]] = {}
    for memory in known.values():
        for source in _sources(memory):
            children.setdefault(source, []).append(memory.id)
    reached = list(roots)
    for id in reached:
        reached += children.pop(id, ())
    return set(reached)


def _surviving_sources(file: Memory, known: dict[str, Memory], reached: set[str]) -> list[Memory]:
    """What it comes from, directly or through what is about to be erased."""
    found, waiting = {file.id}, [file]
    for memory in waiting:
        sources = [id for id in _sources(memory) if id in known and id not in found]
        found.update(sources)
        waiting += [known[id] for id in sources if id in reached]
    return [known[id] for id in sorted(found - reached)]


def _spare(
    file: File,
    sources: list[Memory],
    survey: "Session | RemoteSession",
    session: "Session | RemoteSession",
) -> None:
    """`session` is new. It sees only the sources that stay, so the text is linked to those."""
    old = file.memory
    refusal = ToolError(
        f"Nothing was deleted. Erasing this would also erase {file.path}, which repeats part of "
        "it and cannot be kept apart. Delete that file first, or ask the user."
    )
    # A new version would shed either mark.
    if has_reason(old, "poisoned") or has_reason(old, "tool_delisted"):
        raise refusal
    for source in sources:
        with suppress(NotFoundError):
            session.get(source.id, any_state=True)
    if file.is_untrusted and not any(source.is_untrusted for source in sources):
        session.record("(untrusted)", source="external:memory_file", applies_to=Scope.SESSION)
    with session.transaction() as transaction:
        current = survey.lookup(file.key)
        if current is None or current.id != old.id:
            raise changed_meanwhile()
        new = transaction.remember(
            **version(file.key, file.path, file.text),
            subjects=old.subjects,
            readers=old.readers[0] if old.readers else None,
            sensitivity=old.sensitivity,
            expires_at=old.expires_at,
        )
        if new.trust is not old.trust or not set(new.readers) >= set(old.readers):
            raise refusal
        if not took_effect(transaction.commit()[0]):
            raise refusal
