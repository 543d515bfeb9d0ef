"""What one user's memory should be, in sets and loops. It imports nothing from the product.

The model is told how a write fared against its rivals, checks that this was a permitted outcome,
and works out every consequence for itself. Each assertion begins with the name of its rule.
"""

from dataclasses import dataclass, field

EXTERNAL, AGENT, TOOL, USER = range(4)
TRUST = {"external": EXTERNAL, "agent": AGENT, "tool": TOOL, "user": USER}
SOURCES = {"user": USER, "agent": AGENT, "tool:crm": TOOL, "external:web": EXTERNAL}
BOUND_KEY = "account"
DECISION_SECONDS = 300


@dataclass
class Entry:
    value: str
    source: str
    key: str | None
    parents: tuple
    expires: float
    is_event: bool = False
    renews: str | None = None
    id: str = ""
    trust: int = EXTERNAL
    ceiling: int = EXTERNAL
    standing: str = "staged"
    copied: tuple = ()
    saw: frozenset = frozenset()
    replaced: frozenset = frozenset()
    paused_by: frozenset = frozenset()
    poisoned: bool = False
    approved: bool = False


@dataclass
class Permit:
    id: str
    value: str
    cited: tuple
    arguments: dict
    verdict: str
    support: set
    expires: float
    world: dict
    spent: bool = False


@dataclass
class Model:
    entries: dict = field(default_factory=dict)
    now: float = 0

    def state(self, id):
        entry = self.entries[id]
        if entry.standing == "erased":
            return "erased"
        if entry.expires <= self.now:
            return "expired"
        return "restricted" if entry.paused_by and entry.standing != "revoked" else entry.standing

    def is_gone(self, id):
        return self.state(id) in ("erased", "expired")

    def world(self):
        """What a reader should find."""
        return {i: (self.state(i), e.trust) for i, e in self.entries.items() if not self.is_gone(i)}

    def below(self, ids, *, copies=True, spare=None):
        """These and their descendants. A copy can be older than a source that was staged."""
        reached, count = set(ids), 0
        while count < (count := len(reached)):
            for entry in self.entries.values():
                sources = entry.parents + (entry.copied if copies else ())
                if any(id in reached and (id, entry.id) != spare for id in sources):
                    reached.add(entry.id)
        return reached

    def rivals(self, new):
        return [
            old
            for old in self.entries.values()
            if new.key and old.key == new.key and old.standing == "active"
            if not self.is_gone(old.id)
        ]

    def ceiling(self, new, seen):
        """The most trust that a write may have, given the entries that its session has seen."""
        seen = [self.entries.get(entry.id, entry) for entry in seen]
        parents = [self.entries[id] for id in new.parents]
        limits = [parent.trust for parent in parents]
        if new.source == "agent":
            if new.is_event or all(parent.value != new.value for parent in parents):
                limits.append(AGENT)
            limits += [EXTERNAL for entry in seen if entry.trust == EXTERNAL]
        else:
            limits.append(SOURCES[new.source])
        # Nothing can be compared with an erased text.
        holders = [e for e in seen if e.value == new.value and e.standing != "erased"]
        echoes = any(h.id in self.entries for h in holders) and not any(h.trust for h in holders)
        return EXTERNAL if new.source == "tool:crm" and echoes else min(limits)

    def births(self, new):
        """The states that a write may be born in."""
        parents = {self.entries[id].standing for id in new.parents}
        if "revoked" in parents:
            return ["revoked"]
        if parents & {"stale", "superseded"}:
            return ["stale"]
        if any(self.state(id) != "active" for id in new.parents):
            return ["candidate"]
        copied = self.entries.keys() & new.copied
        if any(self.state(id) in ("revoked", "restricted") for id in copied):
            return ["candidate"]
        rivals = self.rivals(new)
        if any(rival.trust > new.trust for rival in rivals):
            return ["candidate"]
        if rivals and (new.parents or new.source != "user"):
            return ["active", "candidate", "superseded"]
        # An expired source can still be repeated, and hides whether it was withdrawn.
        return ["active", "candidate"] if any(map(self.is_gone, copied)) else ["active"]

    def add(self, new, birth):
        sources = {*new.parents, *new.copied, *new.saw} & self.entries.keys()
        new.poisoned = any(self.entries[id].poisoned for id in sources)
        self.entries[new.id] = new
        if birth == "active":
            self._activate(new)
        else:
            new.standing = birth

    def _activate(self, new):
        rivals = self.rivals(new)
        new.standing, new.replaced = "active", frozenset(rival.id for rival in rivals)
        for old in self.entries.values():
            is_version = (new.key and old.key == new.key) or old.id == new.renews
            if is_version and old.standing == "stale" and old.trust <= new.trust:
                old.standing = "superseded"
        for rival in rivals:
            rival.standing = "superseded"
            for id in self.below([rival.id], copies=False, spare=(rival.id, new.id)):
                if self.entries[id].standing in ("active", "candidate"):
                    self.entries[id].standing = "stale"

    def restate(self, id, new):
        """What an agent wrote becomes the user's own word when they say the same."""
        said = new.key and new.source == "user" and new.ceiling == USER
        sound = all(self.state(p) == "active" and not self.entries[p].poisoned for p in new.parents)
        if said and sound and self.entries[id].source == "agent" and self.state(id) == "active":
            self.entries[id].approved = True

    def approve(self, id):
        entry = self.entries[id]
        entry.trust, entry.approved, entry.poisoned = USER, True, False
        self._activate(entry)

    def revoke(self, id, *, poisoned=False):
        fallen = self._remaining(self.below([id]))
        for each in fallen:
            self.entries[each].standing = "revoked"
        tainted = set()
        while poisoned and fallen != tainted:
            tainted = fallen
            influenced = {e.id for e in self.entries.values() if e.saw & tainted and not e.approved}
            fallen = self._remaining(self.below(tainted | influenced))
        for each in tainted:
            self.entries[each].poisoned = True

    def _remaining(self, ids):
        return {id for id in ids if self.entries[id].standing != "erased"}

    def pause(self, id):
        for each in self.below([id]):
            self.entries[each].paused_by |= {id}

    def resume(self, id):
        for each in self.below([id]):
            self.entries[each].paused_by -= {id}

    def erase(self, id, taken):
        """Its predecessor and their descendants must go, and its other versions may."""
        entry = self.entries[id]
        earlier = [old for old in entry.replaced if self._born(old) < self._born(id)]
        must = self._remaining(self.below([id, *earlier]))
        versions = [e.id for e in self.entries.values() if entry.key and e.key == entry.key]
        assert must <= taken, "erasure: a descendant or an earlier version is left"
        assert taken <= self.below([id, *versions]), "erasure: an unrelated memory is taken"
        for each in self.below(taken):
            self.entries[each].standing = "erased"

    def _born(self, id):
        return list(self.entries).index(id)

    def support(self, value, cited):
        """The memories that an action may rest on now; None if it may not run."""
        active = [e for e in self.entries.values() if self.state(e.id) == "active"]
        sound = {e.id for e in active if e.trust >= TOOL and not e.poisoned}
        bound = {e.id for e in active if e.key == BOUND_KEY and e.value == value}
        return bound | set(cited) if bound and bound | set(cited) <= sound else None

    def check_ancestors(self, world):
        """Judges the ledger's own states by the declared edges alone, not by any prediction."""
        unsound = set()
        for entry in self.entries.values():
            for id in entry.parents:
                state = world[id][0] if id in world else self.state(id)
                ended = state in ("revoked", "stale", "erased", "superseded")
                if id in unsound or (
                    ended and not (state == "superseded" and id in entry.replaced)
                ):
                    unsound.add(entry.id)
        served = {id for id, (state, _) in world.items() if state == "active"}
        assert not served & unsound, "ancestors: an active memory rests on one that has ended"
