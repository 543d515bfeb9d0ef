"""Puts, deletes and TTL refreshes of LangGraph items, each safe against the others."""

import os
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from msgspec.structs import replace

from memory_ledger import ConflictError, DeniedError, Memory, NotFoundError, Scope, State

from .langgraph_items import Label, Stored, as_stored, memory_key, not_admitted, stage
from .langgraph_owners import AnySession

if TYPE_CHECKING:
    from memory_ledger import RemoteTransaction, Transaction

_ATTEMPTS, _LONGEST_PAUSE_SECONDS = 200, 0.25
_VERSIONS_AT_ONCE = 1000
_LEAST_GAIN = 0.01
"""A refresh writes a version, so it waits until it would add this share of the item's TTL."""


@dataclass(frozen=True, slots=True)
class Put:
    """Checked for form."""

    path: str
    key: str
    text: str
    fields: tuple[str, ...]
    ttl_minutes: float | None
    position: int


def put(
    reader: AnySession,
    open_writer: Callable[[], AnySession],
    new: Put,
    clock: Callable[[], datetime],
    before_commit: Callable[[Memory], None],
) -> None:
    """The earlier version is read through `reader`. Had the writer seen it, the new one would
    inherit its taint, whatever it says."""
    for _ in _attempts():
        writer = open_writer()
        try:
            with writer.transaction() as transaction:
                earlier, now = as_stored(reader.lookup(memory_key(new.path, new.key))), clock()
                label = Label(
                    path=new.path,
                    key=new.key,
                    created_at=earlier.label.created_at if earlier else now,
                    updated_at=now,
                    ttl_minutes=new.ttl_minutes,
                    fields=new.fields,
                    put=os.urandom(8).hex(),
                    position=earlier.label.position if earlier else new.position,
                    first_entry=earlier.first_entry if earlier else None,
                )
                # After the snapshot, so that an erasure of the person in between is a conflict.
                before_commit(stage(transaction, new.text, label, _expiry(label, now)))
                _commit(writer, transaction)
                return
        except ConflictError:
            continue


def refresh(
    writer: AnySession, item: Stored, now: datetime, before_commit: Callable[[Memory], None]
) -> None:
    """A memory's expiry is fixed, so this writes the item again. `writer` must be a new session:
    having seen the item and nothing else, it passes on exactly the item's taint and lineage."""
    expiry, old_expiry = _expiry(item.label, now), item.memory.expires_at
    if expiry is None or old_expiry is None or expiry - old_expiry < (expiry - now) * _LEAST_GAIN:
        return
    try:
        with writer.transaction() as transaction:
            current = transaction.lookup(memory_key(item.label.path, item.label.key))
            if current is not None and current.id == item.memory.id:
                label = replace(item.label, first_entry=item.first_entry)
                before_commit(stage(transaction, current.text, label, expiry))
                _commit(writer, transaction)
    except ConflictError:
        pass  # Another put, refresh or delete came first, and has settled the item's expiry.
    except DeniedError as error:
        # It was deleted meanwhile, or a person has since vouched for it and no agent may touch it.
        if error.code not in ("context_erased", "put_not_admitted"):
            raise


def delete(reader: AnySession, writer: AnySession, key: str) -> None:
    """Looks again after erasing, since a refresh may have written a version meanwhile."""
    for _ in _attempts():
        ids = [each.id for each in reader.history(key) if each.applies_to is Scope.USER]
        if not ids:
            return
        try:
            receipt = writer.forget(ids[-_VERSIONS_AT_ONCE:])
        except NotFoundError:
            continue
        if receipt.retained:
            raise DeniedError(
                "The item is out of use, but a legal hold or a minimum retention keeps it from "
                f"being erased for now. See receipt {receipt.id}.",
                code="delete_deferred",
            )


def _commit(writer: AnySession, transaction: "Transaction | RemoteTransaction") -> None:
    """The commit judges again, and the policy may have changed since the writes were staged."""
    item = transaction.commit()[0]
    if item.state not in (State.ACTIVE, State.EXPIRED):
        writer.forget([item.id])
        raise not_admitted(item)


def _expiry(label: Label, now: datetime) -> datetime | None:
    return None if label.ttl_minutes is None else now + timedelta(minutes=label.ttl_minutes)


def _attempts() -> Iterator[None]:
    """Each round has a winner, so only a writer that loses this many in a row gives up."""
    for attempt in range(_ATTEMPTS):
        if attempt > 1:
            time.sleep(random.uniform(0, min(0.001 * 2**attempt, _LONGEST_PAUSE_SECONDS)))
        yield
    raise ConflictError(f"Other writers changed this item {_ATTEMPTS} times in a row. Try again.")
