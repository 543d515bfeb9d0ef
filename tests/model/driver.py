"""Takes each step on a real ledger and on the model, and compares them."""

import copy
import itertools
import math
import os
import tempfile
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from memory_ledger import Ledger, LedgerError
from tests.conftest import Clock

from .reference import BOUND_KEY, DECISION_SECONDS, SOURCES, TRUST, Entry, Model, Permit

VALUES = ("AC48213", "AC90577", "AC13649")
LIFETIME_SECONDS = 500
SETTINGS = {
    "trusted_tools": ["crm"],
    "decision_ttl_seconds": DECISION_SECONDS,
    "actions": {"pay": {"arguments": {"account": {"key": BOUND_KEY}}}},
}


class Write(NamedTuple):
    """`parents` are positions among the memories so far. With no `value`, it repeats the first."""

    source: str
    value: str | None = None
    key: str | None = None
    parents: tuple = ()
    is_event: bool = False
    expires: bool = False


class Site:
    """A ledger that several traces share, each as a new user. It is verified before it is dropped,
    and its log only grows, so that covers them all."""

    def __init__(self, traces_per_ledger=1):
        self.clock, self.ledger = Clock(), None
        self.traces = self.steps = self.verified = 0
        self._traces_per_ledger = traces_per_ledger

    def new_user(self):
        if self.ledger is None:
            fast = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
            self._folder = tempfile.TemporaryDirectory(prefix="ledger-model-", dir=fast)
            self.ledger = Ledger.open(self._folder.name, clock=self.clock)
            self.ledger.set_policy(data=SETTINGS)
        self.traces += 1
        return f"user-{self.traces}"

    def reopen(self):
        self.ledger.close()
        self.ledger = Ledger.open(self._folder.name, clock=self.clock)

    def end_trace(self):
        if self.traces % self._traces_per_ledger == 0:
            self.close()

    def summary(self):
        return f"{self.traces:,} traces, {self.steps:,} checks, {self.verified:,} logs verified"

    def close(self):
        ledger, self.ledger = self.ledger, None
        if ledger is not None:
            with self._folder, ledger:
                report = ledger.verify()
            assert report.ok, f"log: {report.problems}"
            self.verified += 1


def attempt(call, *, must=(), may=()):
    """The result, or None after a refusal. `must` and `may` are the error codes that apply."""
    try:
        result = call()
    except LedgerError as error:
        if error.code not in (*must, *may):
            raise AssertionError(f"refusal: nothing explains {error.code}") from error
        return None
    assert not must, f"refusal: expected {must}"
    return result


def codes(**conditions):
    return [code for code, holds in conditions.items() if holds]


class Driver:
    """One user with two chats. A step that has nothing to act on does nothing."""

    def __init__(self, site):
        self.site, self.user, self.model = site, site.new_user(), Model()
        self.seen = [{}, {}]
        self.permits = []
        self.has_poison = False
        self._connect()

    def _connect(self):
        self.chats = [self.site.ledger.session(self.user, id=name) for name in ("one", "two")]
        # Reading is seeing, so the checks must not read through a chat.
        self.observer = self.site.ledger.session(self.user)
        self.open = None

    def observe(self):
        return {m.id: (m.state.value, TRUST[m.trust]) for m in self.observer.memories(state=None)}

    def check(self):
        self.site.steps += 1
        found, expected = self.observe(), self.model.world()
        self.model.check_ancestors(found)
        assert found == expected, f"states: {found} should be {expected}"

    def ids(self, *states):
        return [id for id in self.model.entries if not states or self.model.state(id) in states]

    def _pick(self, position, *states):
        ids = self.ids(*states)
        return ids[position % len(ids)] if ids else None

    def _see(self, chat, *memories):
        self.seen[chat].update((m.id, self.model.entries[m.id]) for m in memories if m)

    def _entry(self, write, model):
        ids = list(model.entries)
        parents = tuple(dict.fromkeys(ids[at % len(ids)] for at in write.parents if ids))
        parents = () if write.is_event else parents
        own_end = self.model.now + LIFETIME_SECONDS if write.expires else math.inf
        return Entry(
            value=write.value or (model.entries[parents[0]].value if parents else VALUES[0]),
            source=write.source,
            key=None if write.is_event else write.key,
            parents=parents,
            expires=min([own_end, *(model.entries[id].expires for id in parents)]),
            is_event=write.is_event,
        )

    def _send(self, chat, target, write, model):
        """Writes through a session or a transaction. Returns the entry and the memory."""
        entry = self._entry(write, model)
        options = {"source": write.source}
        if write.expires:
            options["expires_at"] = self.site.clock.now + timedelta(seconds=LIFETIME_SECONDS)
        if not write.is_event:
            options |= {"key": entry.key, "derived_from": entry.parents}
        verb = target.record if write.is_event else target.remember
        must = codes(
            not_found=any(map(model.is_gone, entry.parents)),
            context_erased=write.source == "agent" and self._saw_erased(chat),
        )
        memory = attempt(lambda: verb(f"ref {entry.value}", **options), must=must)
        if memory:
            self._label(chat, entry, memory, model)
        return entry, memory

    def _saw_erased(self, chat):
        return not self.seen[chat].keys().isdisjoint(self.ids("erased"))

    def _label(self, chat, entry, memory, model):
        seen = self.seen[chat]
        entry.id, entry.trust, entry.copied = memory.id, TRUST[memory.trust], memory.copied_from
        entry.saw = frozenset(seen if entry.source == "agent" else ())
        entry.ceiling = model.ceiling(entry, seen.values())
        if memory.id in model.entries:
            twin = model.entries[memory.id]
            assert twin.value == entry.value, "repeats: another memory is returned"
            return
        assert entry.trust <= entry.ceiling, "trust: it rose"
        if entry.source == "user" and not entry.parents:
            assert entry.trust == SOURCES["user"], "trust: the user's own word lost some"
        holders = {id for id, other in seen.items() if other.value == entry.value}
        assert set(entry.copied) <= holders, "copies: an edge to what it does not repeat"
        declared = any(model.entries[id].value == entry.value for id in entry.parents)
        if entry.source == "agent" and holders and holders <= set(self.ids()) and not declared:
            assert entry.copied, "copies: an undeclared copy has no edge"

    def _land(self, chat, entries, memories):
        """Finds permitted births for these writes that explain what the ledger now holds."""
        found, models = self.observe(), [self.model]
        final = {id: id for id in self.model.entries}
        for entry, memory in zip(entries, memories, strict=True):
            final.setdefault(entry.id, memory.id)
            parents = tuple(dict.fromkeys(final.get(id, id) for id in entry.parents))
            if memory.id in models[0].entries:
                for model in models:
                    model.restate(memory.id, replace(entry, parents=parents))
            else:
                new = replace(entry, id=memory.id, parents=parents, copied=memory.copied_from)
                # What repeated a memory when it was staged may stand alone by now.
                new.trust = TRUST[memory.trust]
                assert new.trust <= new.ceiling, "trust: it rose at commit"
                models = [self._after(m, new, birth) for m in models for birth in m.births(new)]
        self.model = next((model for model in models if model.world() == found), models[0])
        self._see(chat, *memories)

    @staticmethod
    def _after(model, entry, birth):
        model = Model({id: copy.copy(old) for id, old in model.entries.items()}, model.now)
        model.add(copy.copy(entry), birth)
        return model

    def write(self, chat, write):
        entry, memory = self._send(chat, self.chats[chat], write, self.model)
        if memory:
            self._land(chat, [entry], [memory])

    def begin(self, chat, writes):
        self.abort()
        transaction, staged, entries = self.chats[chat].transaction(), self.model, []
        for write in writes:
            entry, memory = self._send(chat, transaction, write, staged)
            if memory:
                entries.append(entry)
                if memory.id not in staged.entries:
                    staged = self._after(staged, entry, "staged")
                self.seen[chat][memory.id] = staged.entries[memory.id]
        self.open = chat, transaction, entries, self.model.world(), self.site.ledger.size

    def commit(self):
        if self.open is None:
            return
        (chat, transaction, entries, before, size), self.open = self.open, None
        now, erased = self.model.world(), self.ids("erased")
        changed = {id for id in now if now[id] != before.get(id)} | set(erased)
        keys = {self.model.entries[id].key for id in changed & set(self.ids("active"))} - {None}
        late = any(changed.intersection(entry.parents) or entry.key in keys for entry in entries)
        may = codes(conflict=self.site.ledger.size > size)
        memories = attempt(transaction.commit, must=codes(conflict=late), may=may)
        if memories:
            self._land(chat, entries, memories)

    def abort(self):
        if self.open:
            self.open[1].abort()
            self.open = None

    def get(self, chat, position):
        if id := self._pick(position):
            must = codes(not_found=self.model.state(id) != "active")
            self._see(chat, attempt(lambda: self.chats[chat].get(id), must=must))

    def lookup(self, chat, key):
        memory = self.chats[chat].lookup(key)
        expected = [id for id in self.ids("active") if self.model.entries[id].key == key]
        assert expected == ([memory.id] if memory else []), "reads: lookup"
        self._see(chat, memory)

    def search(self, chat, value):
        memories = [hit.memory for hit in self.chats[chat].search(value, limit=100)]
        assert {memory.id for memory in memories} <= set(self.ids("active")), "reads: search"
        self._see(chat, *memories)

    def reset_context(self, chat):
        self.chats[chat].reset_context()
        self.seen[chat] = {}

    def approve(self, position):
        if id := self._pick(position, "candidate"):
            parents = self.model.entries[id].parents
            must = codes(parent_not_active=not set(parents) <= set(self.ids("active")))
            if attempt(lambda: self.observer.approve(id), must=must):
                self.model.approve(id)

    def reject(self, position):
        if id := self._pick(position, "candidate"):
            self.observer.reject(id)
            self.model.revoke(id)

    def revoke(self, position, poisoned):
        if id := self._pick(position, "active", "candidate", "stale", "superseded", "restricted"):
            self.observer.revoke(id, reason="wrong", poisoned=poisoned)
            self.model.revoke(id, poisoned=poisoned)
            self.has_poison |= poisoned

    def pause(self, position):
        if id := self._pick(position, "active", "candidate", "stale", "superseded", "restricted"):
            self.observer.pause(id)
            self.model.pause(id)

    def resume(self, position):
        if id := self._pick(position, "restricted"):
            must = codes(paused_with_ancestor=id not in self.model.entries[id].paused_by)
            if attempt(lambda: self.observer.resume(id), must=must):
                self.model.resume(id)

    def renew(self, chat, position):
        if id := self._pick(position, "stale"):
            must = codes(context_erased=self._saw_erased(chat))
            if memory := attempt(lambda: self.chats[chat].renew(id), must=must):
                old, parents = self.model.entries[id], memory.derived_from
                end = min((self.model.entries[p].expires for p in parents), default=math.inf)
                entry = Entry(old.value, "agent", old.key, parents, end, renews=id)
                self.seen[chat].setdefault(id, old)  # Renewing repeats its text.
                self._label(chat, entry, memory, self.model)
                self._land(chat, [entry], [memory])

    def erase(self, position):
        id = self._pick(position)
        if id and self.model.state(id) != "erased":
            preview = self.site.ledger.preview_erase(memory=id)
            self.site.ledger.erase(memory=id, expect=preview.digest)
            self.model.erase(id, set(preview.memories))

    def erase_user(self):
        self.abort()
        self.site.ledger.erase(subject=self.user)
        for entry in self.model.entries.values():
            entry.standing = "erased"
        for permit in self.permits:
            permit.spent = True
        for chat in (0, 1):
            self.reset_context(chat)

    def wait(self, seconds):
        self.site.clock.advance(seconds=seconds)
        self.model.now += seconds

    def reopen(self):
        self.abort()
        self.site.reopen()
        self._connect()

    def authorize(self, chat, value=None, cited=(), unruled=False):
        """With no `value`, it asks for the one that was last stated and stands."""
        entries = self.model.entries
        held = [entries[id].value for id in self.ids("active") if entries[id].key == BOUND_KEY]
        value = value or next(itertools.chain(held, VALUES))
        cited = tuple({self._pick(position) for position in cited} - {None})
        arguments = {"account": value} | ({"memo": "hi"} if unruled else {})
        decision = self.chats[chat].authorize("pay", arguments, supported_by=cited)
        assert not (unruled and decision.allowed), "gate: an argument with no rule is allowed"
        self._file(decision, value, cited)

    def _file(self, decision, value, cited):
        support, verdict = self.model.support(value, cited), decision.verdict.value
        if verdict == "deny":
            # The ledger may suspect more than the model does once there is poison.
            assert support is None or self.has_poison, "gate: honest work is denied"
        else:
            assert support == set(decision.support), "gate: not denied, on unsound support"
        expires, world = self.model.now + DECISION_SECONDS, self.model.world()
        permit = Permit(
            decision.id, value, cited, decision.arguments, verdict, support, expires, world
        )
        self.permits.append(permit)

    def _permit(self, position, verdict):
        """A permit, and the refusals that it must and may meet."""
        permits = [p for p in self.permits if p.verdict == verdict] or self.permits
        permit = permits[position % len(permits)]
        must = codes(
            not_allowed=permit.verdict != verdict,
            not_confirmable=permit.verdict != verdict,
            decision_spent=permit.spent,
            decision_expired=permit.expires <= self.model.now,
        )
        return permit, must, codes(not_found=self.ids("erased") or permit.spent)

    def confirm(self, chat, position):
        if self.permits:
            permit, must, may = self._permit(position, "confirm")
            if (
                new := attempt(lambda: self.chats[chat].confirm(permit.id), must=must, may=may)
            ) is not None:
                permit.spent = True
                self._file(new, permit.value, permit.cited)

    def use(self, chat, position):
        if self.permits:
            permit, must, may = self._permit(position, "allow")
            may += codes(decision_outdated=self.has_poison or permit.world != self.model.world())
            use = self.chats[chat].use
            if attempt(lambda: use(permit.id, "pay", permit.arguments), must=must, may=may):
                permit.spent = True
                support = self.model.support(permit.value, permit.cited)
                assert support == permit.support, "use: an action ran on inactive support"
