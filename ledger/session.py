"""One agent's conversation with one user."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from . import inputs
from .actions import gate
from .actions.decision import Decision
from .beliefs.states import Belief
from .commit import commit
from .draft import Draft
from .keys.sealing import Key
from .model import Isolation, Memory
from .principal import Caller
from .recall.memories import to_memories
from .recall.reader import Reader
from .state.plan import Plan
from .state.scopes import Scopes, scopes_of
from .tenant import Tenant
from .transaction import Transaction
from .verbs import MemoryVerbs
from .write import settle, stage


class Session(MemoryVerbs):
    """Made by `Ledger.session`. Each write is its own commit; threads may share a session."""

    def __init__(self, tenant: Tenant, caller: Caller) -> None:
        self._tenant = tenant
        self._caller = caller
        self._scopes: Scopes | None = None

    @property
    def id(self) -> str:
        return self._caller.session

    @property
    def user(self) -> str:
        return self._caller.user

    def transaction(self, *, isolation: Isolation | str = Isolation.SNAPSHOT) -> Transaction:
        """Takes a snapshot now. Nobody else sees the transaction's writes until it commits."""
        level = inputs.choice(isolation, Isolation, "isolation")
        return Transaction(self._tenant, self._caller, level)

    def authorize(
        self, action: str, arguments: Mapping[str, Any], *, supported_by: Iterable[str] = ()
    ) -> Decision:
        """Asks the policy whether this action may run with these arguments, and logs its answer."""
        request = gate.parse_request(action, arguments, supported_by)

        def decide(plan: Plan) -> Decision:
            rulebook = self._tenant.rulebooks.in_force(plan)
            return gate.authorize(plan, self._writing(plan), rulebook, request)

        return commit(self._tenant, self._caller.principal, "authorize", decide)

    def _scopes_under(self, user: Key | None) -> Scopes:
        scopes = self._scopes
        if scopes is None or scopes.user != user:
            scopes = self._scopes = scopes_of(self._caller, user, self._tenant.keyring)
        return scopes

    def _writing(self, plan: Plan) -> Scopes:
        return self._scopes_under(plan.keyring.pseudonym(self.user))

    @contextmanager
    def _reading(self, size: int | None = None) -> Iterator[Reader]:
        with self._tenant.reading(size) as view:
            yield Reader(view, self._scopes_under(view.keyring.find_pseudonym(self.user)))

    def _serve(self, reader: Reader, beliefs: Sequence[Belief]) -> list[Memory]:
        return to_memories(reader.view, beliefs)

    def _write(self, draft: Draft) -> Memory:
        # Judged under the commit lock, a lone write has no snapshot to fall behind.
        def decide(plan: Plan) -> Memory:
            scopes = self._writing(plan)
            staged = stage(plan, scopes, self._tenant.rulebooks.in_force(plan), draft)
            return to_memories(plan, plan.beliefs([settle(plan, scopes, staged)]))[0]

        return commit(self._tenant, self._caller.principal, "write", decide)
