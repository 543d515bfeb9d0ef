"""A caller's place in a tenant: their scopes, and what their session has seen."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from .beliefs.states import Belief
from .commit import commit
from .forks import no_fork
from .keys.sealing import Key
from .model import Memory
from .principal import Caller
from .recall.memories import to_memories
from .recall.reader import Reader
from .state.chain import ChainCache
from .state.plan import Plan
from .state.scopes import Scopes, scopes_of
from .state.seen import Seen
from .state.view import View
from .tenant import Tenant
from .writes.rules import fire_rules
from .writes.writer import Writer

_Result = TypeVar("_Result")


class Presence:
    def __init__(self, tenant: Tenant, caller: Caller, *, named: bool) -> None:
        self.tenant = tenant
        self.caller = caller
        self.named = named
        self._scopes: Scopes | None = None
        self._seen: tuple[ChainCache, Seen] | None = None
        self._lock = threading.Lock()

    def scopes(self, user: Key | None) -> Scopes:
        scopes = self._scopes
        if scopes is None or scopes.user != user:
            scopes = self._scopes = scopes_of(self.caller, user, self.tenant.keyring)
        return scopes

    def seen(self, view: View, user: Key) -> Seen:
        """An erasure replaces the cache, and this with it."""
        with self._lock:
            cache, earlier = self._seen or (None, None)
            if earlier is not None and cache is not None and cache.age >= view.tip.cache.age:
                return earlier
            id = user.name("seen", self.caller.session)
            seen = Seen(id, user, named=self.named)
            if self.named:
                seen = view.tip.cache.share(id, seen)
            if earlier is not None:
                with seen.lock:
                    seen.take_over(earlier)
            self._seen = view.tip.cache, seen
            return seen

    @contextmanager
    def reading(self, size: int | None = None) -> Iterator[Reader]:
        with self.tenant.reading(size) as view:
            yield Reader(view, self.scopes(view.keyring.find_pseudonym(self.caller.user)))

    def serve(
        self, reader: Reader, beliefs: Sequence[Belief], *, staging: bool = False
    ) -> list[Memory]:
        """Hands memories to the caller. A named session has seen them before this returns."""
        view = reader.view
        if beliefs and not self.tenant.recovering:
            seen = self.seen(view, view.keyring.pseudonym(self.caller.user))
            with seen.lock:
                seen.current(view)
                for belief in beliefs:
                    seen.see(belief)
            self.share(seen)
        return to_memories(view, beliefs, staging=staging)

    def share(self, seen: Seen) -> None:
        if self.named and seen.has_unstored:
            with self.tenant.noting() as view, seen.lock:
                seen.store(view)

    def reset(self) -> None:
        self.tenant.require_writable()
        with no_fork:
            with self.tenant.reading() as view:
                seen = self.seen(view, view.keyring.pseudonym(self.caller.user))
            with self.tenant.noting() as view, seen.lock:
                seen.reset(view)
            with self.tenant.reading() as view, seen.lock:
                seen.catch_up(view)

    def writer(self, plan: Plan, seen: Seen, scopes: Scopes | None = None) -> Writer:
        rulebook = self.tenant.rulebooks.in_force(plan)
        return Writer(plan, scopes or self.scopes(seen.user), rulebook, seen)

    def commit(
        self,
        operation: str,
        decide: Callable[[Writer], Callable[[], _Result]],
        *,
        anchored: bool = False,
    ) -> _Result:
        """`decide` plans the changes, and returns how to report them once rules have fired."""

        def decide_all(plan: Plan) -> _Result:
            seen = self.seen(plan, plan.keyring.pseudonym(self.caller.user))
            with seen.lock:
                writer = self.writer(plan, seen)
                report = decide(writer)
                fire_rules(writer)
                result = report()
                # An unnamed session's rows serve only to trace poison to what its agent wrote.
                if self.named or (seen.has_unstored_writes and len(seen.exposure.sightings) > 1):
                    seen.store(plan)
                return result

        return commit(self.tenant, self.caller.principal, operation, decide_all, anchored=anchored)
