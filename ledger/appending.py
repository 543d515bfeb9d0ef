"""Turns plans into signed entries and rows, and tells this process's readers once they last."""

from functools import partial

import msgspec

from .compliance.destruction import ERASE, RECEIPT
from .log.entry import Birth, Change, Entry, sign_entry
from .log.merkle import leaf_hash
from .state.chain import Opened, Step
from .state.plan import Plan
from .state.view import View, record_context
from .store.data import DataRows, EntryRow
from .store.expiries import ExpiryRows
from .tenant import Tenant

_encode = msgspec.json.Encoder().encode


class Group:
    """The entries of one database transaction. Make it under the commit lock."""

    def __init__(self, tenant: Tenant, rows: DataRows) -> None:
        self._tenant = tenant
        self.rows = rows
        self.tip = self._durable = tenant.journal.locked_tip(self.rows)
        """With the entries appended so far, which only this group may build on."""
        self.entries: list[Entry] = []
        self._leaves: list[bytes] = []
        self._steps: dict[str, list[Step]] = {}
        self._is_ahead = False

    def plan(self) -> Plan:
        tenant, tip = self._tenant, self.tip
        if self.entries and not self._is_ahead:
            tenant.journal.go_ahead(self._durable, self._leaves)
            self._is_ahead = True
        read_head = partial(tenant.heads.head, self.rows, tip.heads)
        return Plan(View(self.rows, tenant.keyring, tip, read_head, tenant.now()))

    def append(self, plan: Plan, actor: str, operation: str) -> None:
        tenant, tip = self._tenant, self.tip
        births, sealed, opened = _seal(plan)
        tenant.vectors.store(plan)
        changes, steps = _chain(plan, opened)
        heads = {chain: step.after for chain, step in steps.items()}
        root, map_nodes = tenant.heads.advance(self.rows, tip.heads, heads)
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
        self.rows.append(row, sealed, changes, heads, map_nodes)
        ExpiryRows(self.rows).add(births)

        self.entries.append(entry)
        self._leaves.append(leaf)
        for chain, step in steps.items():
            self._steps.setdefault(chain, []).append(step)
        self.tip = tip.after(frontier, leaf, entry, tip.cache, tip.foreign_size, self._steps)

    def publish(self) -> None:
        """Call after the flush. Advances the cached chains, and then the tip."""
        tenant, tip = self._tenant, self.tip
        for id, steps in self._steps.items():
            if (chain := tip.cache.peek(id)) is not None:
                chain.take(steps)
                tip.cache.recount(chain)
        tenant.has_written = True
        tenant.journal.advance(tip.frontier, tip.leaf, self.entries[-1], own=True)


def _seal(plan: Plan) -> tuple[list[Birth], list[tuple[str, str, bytes]], dict[str, Opened]]:
    births, sealed, opened = [], [], {}
    for id, (record, key) in plan.pending.born.items():
        content, chain = record.content, record.chain
        assert content is not None
        plain = _encode(content)
        sealed.append((id, chain, key.seal(plain, record_context(id, chain))))
        commitment = key.mac(plain).hex()
        births.append(Birth(id, chain, content.kind, content.trust, content.expires_at, commitment))
        opened[id] = content, len(plain)
    return births, sealed, opened


def _chain(plan: Plan, opened: dict[str, Opened]) -> tuple[list[Change], dict[str, Step]]:
    """The planned changes with their positions, and what they do to each chain."""
    index = plan.tip.size
    changes: list[Change] = []
    steps: dict[str, Step] = {}
    for planned in plan.pending.changes:
        step = steps.get(planned.chain)
        if step is None:
            head = plan.head(planned.chain)
            step = steps[planned.chain] = Step(index, head, head, [], opened)
        change = Change(planned.chain, step.after.length, *planned[2:])
        step.after = step.after.after(index, change)
        step.changes.append(change)
        changes.append(change)
    return changes, steps
