"""Works out the verified facts that the `act` policy decides on. No memory text is among them."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..beliefs.states import Belief
from ..beliefs.values import holds
from ..model import State, Trust
from ..recall.reader import Reader
from ..settings import ActionRule, ArgumentRule, Settings
from .arguments import Argument, bind_rules


class Inquiry:
    """Gathers the support of one request as it goes through the arguments."""

    def __init__(self, reader: Reader, settings: Settings) -> None:
        self._reader = reader
        self._settings = settings
        self.support: dict[str, Belief | None] = {}

    def facts(
        self, action: str, arguments: dict[str, Any], supported_by: Sequence[str]
    ) -> dict[str, Any]:
        rules = self._settings.actions.get(action, ActionRule()).arguments
        self.support.update((id, self._reader.find(id)) for id in supported_by)
        bound = [
            (argument, rule, self._bind(argument, rule))
            for argument in bind_rules(arguments, rules)
            for rule in [rules[argument.rule] if argument.rule else None]
        ]
        return {
            "action": action,
            "session": {"saw_untrusted": False},
            "arguments": [self._argument(*each) for each in bound],
            "support": [self._standing(id, belief) for id, belief in self.support.items()],
        }

    def _bind(self, argument: Argument, rule: ArgumentRule | None) -> dict[str, Any] | None:
        if rule is None or rule.key is None or not argument.present:
            return None
        keys = self._reader.keys(rule.key)
        current = [belief for key in keys if (belief := self._reader.lookup(key))]
        if not current:
            versions = [version for key in keys for version in self._reader.history(key)]
            state = versions[-1].state if versions else None
            return {"found": False, "state": state, "matches": False, "memory": None}
        holders = [belief for belief in current if holds(belief.content.text, argument.value)]
        best = max(holders or current, key=lambda belief: self._trust(belief).rank)
        if holders:
            self.support[best.id] = best
        return {"found": True, "state": None, "matches": bool(holders), "memory": best.id}

    def _argument(
        self, argument: Argument, rule: ArgumentRule | None, binding: dict[str, Any] | None
    ) -> dict[str, Any]:
        witnesses: list[Belief] = []
        if rule is not None and argument.present and (binding or rule.sources):
            ids = [binding["memory"]] if binding else list(self.support)
            behind = self._evidence([belief for id in ids if (belief := self.support.get(id))])
            witnesses = [each for each in behind if holds(each.content.text, argument.value)]
        facts = {
            "name": argument.name,
            "rule": argument.rule,
            "present": argument.present,
            "type": argument.type,
            "binding": binding,
            "grounded": bool(witnesses),
            "origins": sorted({witness.content.source for witness in witnesses}),
            "untrusted_only": False,
        }
        revealed = rule is not None and (rule.reveal or rule.one_of is not None)
        if argument.type in ("number", "boolean", "null") or (
            revealed and argument.type == "string"
        ):
            facts["value"] = argument.value
        return facts

    def _evidence(self, beliefs: Sequence[Belief]) -> Iterator[Belief]:
        """The attested memories among these and their declared ancestors."""
        view, met = self._reader.view, {belief.id for belief in beliefs}
        while beliefs:
            yield from (belief for belief in beliefs if belief.content.source != "agent")
            parents = {id for belief in beliefs for id in belief.content.derived_from} - met
            met |= parents
            found = view.beliefs(view.follow(sorted(parents)))
            beliefs = [belief for belief in found if belief.state is State.ACTIVE]

    def _trust(self, belief: Belief) -> Trust:
        """One user's word is external evidence for another user's actions."""
        user = self._reader.scopes.user
        speakers = {origin for origin in belief.origins if origin.startswith("user:")}
        own = {f"user:{user.id}"} if user else set()
        return belief.trust if speakers <= own else Trust.EXTERNAL

    def _standing(self, id: str, belief: Belief | None) -> dict[str, Any]:
        if belief is None:
            return {"id": id, "state": "missing", "trust": Trust.EXTERNAL}
        lapsed = belief.state is State.ACTIVE and not self._reader.is_current(belief)
        return {
            "id": id,
            "state": "not_current" if lapsed else belief.state,
            "trust": self._trust(belief),
            "age_seconds": max(0, self._reader.view.now - belief.content.observed_at) / 1e6,
            "poisoned": False,
            "disputed_by": [],
        }
