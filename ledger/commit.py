"""The one function through which every change of state goes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from .compliance.destruction import ERASE, RECEIPT, finish_erasure
from .forks import no_fork
from .log.entry import Birth, Change, Entry, Head, sign_entry
from .log.merkle import Frontier, leaf_hash
from .principal import Principal
from .state.plan import Plan
from .state.view import record_context
from .store.data import EntryRow
from .store.expiries import ExpiryRows
from .tenant import Tenant

_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True)
class _Appended:
    entry: Entry
    frontier: Frontier
    leaf: bytes
    heads: dict[str, tuple[Head, Head]]
    """Each changed chain's head, before and after."""
    sizes: dict[str, int]


def commit(
    tenant: Tenant,
    principal: Principal,
    operation: str,
    decide: Callable[[Plan], _Result],
    *,
    anchored: bool = False,
) -> _Result:
    """Calls `decide` once, on the latest state, and makes what it planned durable, all or nothing.

    With `anchored`, the key store's checkpoint covers the entry before this returns.
    """
    tenant.require_writable()
    actor = tenant.keyring.naming.name("principal", principal.name)
    with no_fork:
        while True:
            # 1. Exclude other writers, and check that the log extends all that we know of it.
            with tenant.data.write(tenant.id) as connection:
                plan = Plan(tenant.locked_view(connection))
                # 2. An erasure comes before anything else, whoever began it.
                erasing = plan.tip.operation == ERASE
                if erasing:
                    tenant.journal.anchor(plan.rows)
                    appended = _append(tenant, plan, finish_erasure(plan), RECEIPT)
                else:
                    # 3. Judge. 4. Seal, chain, sign and write. 5. Flush, as the block ends.
                    result = decide(plan)
                    if not plan.pending.changes and not plan.detail:
                        # This may be the retry of a request that failed at step 7.
                        while anchored and not tenant.journal.anchor(plan.rows):
                            pass
                        return result
                    appended = _append(tenant, plan, actor, operation)
            # 6. Only now may this process's readers see it.
            _publish(tenant, plan, appended)
            # 7. Advance the checkpoint in the key store, which so never runs ahead of the log.
            if anchored or erasing:
                tenant.anchor()
            else:
                tenant.journal.anchor_soon(tenant.anchor)
            if not erasing:
                return result


def _append(tenant: Tenant, plan: Plan, actor: str, operation: str) -> _Appended:
    tip, births, sealed = plan.tip, [], []
    for record, key in plan.pending.born.values():
        content = record.content
        assert content is not None
        plain = msgspec.json.encode(content)
        sealed.append((key.id, record.chain, key.seal(plain, record_context(key.id, record.chain))))
        commitment = key.mac(plain).hex()
        births.append(
            Birth(key.id, record.chain, content.kind, content.trust, content.expires_at, commitment)
        )

    before: dict[str, Head] = {}
    heads: dict[str, Head] = {}
    changes = []
    for planned in plan.pending.changes:
        head = heads.get(planned.chain)
        if head is None:
            head = before[planned.chain] = plan.head(planned.chain)
        change = Change(planned.chain, head.length, *planned[2:])
        heads[planned.chain] = head.after(tip.size, change)
        changes.append(change)

    root, map_nodes = tenant.heads.advance(plan.rows, tip.heads, heads)
    entry = Entry(
        index=tip.size,
        previous=tip.leaf.hex(),
        tree=tip.frontier.root().hex(),
        heads=root.hex(),
        # Never before the last entry, so that a time maps to one log size.
        time=max(plan.now, tip.time),
        principal=actor,
        operation=operation,
        policy=tenant.rulebooks.in_force(plan).digest,
        erasures=tip.erasures + (operation in (ERASE, RECEIPT)),
        epoch=plan.epoch,
        records=births,
        changes=changes,
        detail=plan.detail,
    )
    body, signature = sign_entry(entry, tenant.keyring.signer)
    leaf = leaf_hash(body)
    frontier, nodes = tip.frontier.append(leaf)
    row = EntryRow(tip.size, b"".join(nodes), signature, body)
    plan.rows.append(row, sealed, changes, heads, map_nodes)
    ExpiryRows(plan.rows).add(births)
    tenant.vectors.store(plan)
    return _Appended(
        entry,
        frontier,
        leaf,
        {chain: (before[chain], head) for chain, head in heads.items()},
        {id: len(ciphertext) for id, _, ciphertext in sealed},
    )


def _publish(tenant: Tenant, plan: Plan, appended: _Appended) -> None:
    """Advances the cached chains by this commit's changes, and then the tip."""
    cache, entry = plan.tip.cache, appended.entry
    by_chain: dict[str, list[Change]] = {}
    for change in entry.changes:
        by_chain.setdefault(change.chain, []).append(change)
    for id, (before, after) in appended.heads.items():
        chain = cache.peek(id)
        if chain is None:
            continue
        with chain.lock:
            if chain.head == before:
                for change in by_chain[id]:
                    chain.apply(entry.index, change)
                for born in plan.pending.scopes[id].records if id in plan.pending.scopes else ():
                    chain.by_id[born.id].content = born.content
                    chain.count_content(appended.sizes[born.id])
                chain.head = after
            elif chain.head.length < after.length:
                chain.checked_at = -1
        cache.recount(chain)
    tenant.has_written = True
    tenant.journal.advance(appended.frontier, appended.leaf, entry, own=True)
