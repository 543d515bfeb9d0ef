"""One agent's conversation with one user, through a server."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from memory_ledger import (
    Compaction,
    Consolidation,
    Decision,
    Ingestion,
    InvalidInputError,
    Isolation,
    Memory,
    Receipt,
    Sensitivity,
    Stale,
    State,
    check_arguments,
)

from .conversation import given
from .idempotency import random_key
from .tasks import RemoteTasks
from .transaction import RemoteTransaction
from .verbs import RemoteVerbs


class RemoteSession(RemoteVerbs):
    """Made by `RemoteLedger.session`. Each write is its own commit; threads may share a session."""

    @property
    def id(self) -> str:
        return self._conversation.session["id"]

    @property
    def user(self) -> str:
        return self._conversation.session["user"]

    @property
    def continuation(self) -> str | None:
        """Give it to `session`, with the same id, to carry on in another process."""
        return self._conversation.continuation

    @property
    def tasks(self) -> RemoteTasks:
        return RemoteTasks(self._conversation)

    def transaction(
        self, *, isolation: Isolation | str = Isolation.SNAPSHOT, shared: bool = False
    ) -> RemoteTransaction:
        """Takes a snapshot now. Through a server every transaction is shared, and has an id."""
        check_arguments(shared=shared)
        reply = self._conversation.post(
            "transactions",
            check_arguments(isolation=isolation),
            changes=True,
            idempotency_key=random_key(),
        )
        return RemoteTransaction(self._conversation, reply.field("id", str))

    def resume_transaction(self, id: str) -> RemoteTransaction:
        """Carries on with a transaction of this user, session and principal."""
        return RemoteTransaction(self._conversation, check_arguments(id=id)["id"])

    def reset_context(self) -> None:
        """The host says that the model's context was cleared. Never let a model call this."""
        self._post("context/reset", {}, changes=True)

    def ingest(
        self,
        messages: Iterable[object],
        *,
        extract: bool = True,
        speaker: str | None = None,
        observed_at: datetime | None = None,
        subjects: Iterable[str] = (),
        metadata: Mapping[str, Any] | None = None,
        expires_at: datetime | None = None,
        readers: Iterable[str] | None = None,
        sensitivity: Sensitivity | str = Sensitivity.INTERNAL,
    ) -> Ingestion:
        """Records new chat messages as events, all or none, and then extracts memories from them.

        A role attests its source, so never let a model call this. If extraction fails, the events
        are kept: look at the result's `failure`.
        """
        body = check_arguments(
            messages=messages, extract=extract, subjects=subjects, sensitivity=sensitivity
        ) | given(
            speaker=speaker,
            observed_at=observed_at,
            metadata=metadata,
            expires_at=expires_at,
            readers=readers,
        )
        return self._conversation.post("ingest", body, changes=True, slow=True).read(Ingestion)

    def extract(self, *, limit: int | None = None) -> Ingestion:
        """Extracts from this user's events that still wait for it, oldest first, on any worker."""
        reply = self._conversation.post("extract", given(limit=limit), changes=True, slow=True)
        return reply.read(Ingestion)

    def consolidate(
        self, *, dry_run: bool = False, unused_days: int = 180, demote_protected: bool = False
    ) -> Consolidation:
        """Promotes the candidates that independent, trusted evidence has since confirmed, and
        unpins the standing facts that nothing has used for `unused_days`.

        Health, medication and what the host pinned stay pinned, unless `demote_protected`.
        """
        body = check_arguments(
            dry_run=dry_run, unused_days=unused_days, demote_protected=demote_protected
        )
        return self._post("consolidate", body, changes=True).read(Consolidation)

    def compact(
        self,
        messages: Iterable[object],
        *,
        summary: str,
        subjects: Iterable[str] = (),
        readers: Iterable[str] | None = None,
        sensitivity: Sensitivity | str = Sensitivity.INTERNAL,
        expires_at: datetime | None = None,
    ) -> Compaction:
        """Keeps a run of messages, so that the result's `text` can take its place.

        Nothing in them is attested, and a tool's result among them makes it all untrusted.
        """
        body = (
            {"messages": check_arguments(run=messages)["run"]}
            | check_arguments(summary=summary, subjects=subjects, sensitivity=sensitivity)
            | given(readers=readers, expires_at=expires_at)
        )
        return self._conversation.post("compact", body, changes=True, slow=True).read(Compaction)

    def expand(self, id: str) -> list[dict[str, Any]]:
        """The messages that `compact` was given, exactly. The session has then seen them."""
        return self._post("expand", check_arguments(id=id)).read(list[dict[str, Any]])

    def candidates(self) -> list[Memory]:
        """What awaits review, oldest first. Each one's `reasons` say why."""
        return list(self.memories(state=State.CANDIDATE))

    def approve(self, id: str) -> Memory:
        """Makes a candidate active. It is user evidence if the principal may attest `user`."""
        return self._change("memories/approve", check_arguments(id=id))

    def reject(self, id: str) -> Memory:
        """Revokes a candidate, and all that came from it."""
        return self._change("memories/reject", check_arguments(id=id))

    def revoke(self, id: str, *, reason: str, poisoned: bool = False) -> Memory:
        """Retracts a memory as wrong, with all that came from it."""
        body = check_arguments(id=id, poisoned=poisoned, reason=reason)
        memory = self._change("memories/revoke", body)
        self._conversation.compensator.run_quietly()
        return memory

    def forget(self, ids: str | Iterable[str], *, confirmed: bool = False) -> Receipt:
        """Erases memories that agents wrote for this user, with their earlier versions and all
        that came from them. This session can go on writing.

        `confirmed` is the person's own yes, and reaches their other memories too. Never let a
        model set it.
        """
        body = check_arguments(ids=[ids] if isinstance(ids, str) else ids, confirmed=confirmed)
        reply = self._conversation.post("memories/forget", body, changes=True, slow=True)
        return self._conversation.log.open_receipt(reply.content)

    def correct(self, id: str, text: str) -> Memory:
        """The user's own new wording of a fact, as a new memory that replaces it."""
        return self._change("memories/correct", check_arguments(id=id, text=text))

    def pause(self, id: str) -> Memory:
        """Keeps a memory, and all that came from it, out of use until it is resumed."""
        return self._change("memories/pause", check_arguments(id=id))

    def resume(self, id: str) -> Memory:
        return self._change("memories/resume", check_arguments(id=id))

    def stale(self) -> list[Stale]:
        """The memories whose premises changed, and the summaries that need rebuilding."""
        return self._post("memories/stale", {}).read(list[Stale])

    def renew(
        self,
        id: str,
        text: str | None = None,
        *,
        source: str = "agent",
        derived_from: Iterable[str] | None = None,
    ) -> Memory:
        """Replaces a stale memory: by default with the same text, on its `rebuild_from`."""
        body = check_arguments(id=id, source=source) | given(text=text, derived_from=derived_from)
        return self._change("memories/renew", body)

    def authorize(
        self, action: str, arguments: Mapping[str, Any], *, supported_by: Iterable[str] = ()
    ) -> Decision:
        """Asks the policy whether this action may run with these arguments, and logs its answer."""
        body = check_arguments(action=action, arguments=arguments, supported_by=supported_by)
        return self._decide("decisions", body)

    def confirm(self, decision_id: str) -> Decision:
        """The user's yes to a `confirm` verdict, as a new decision. Never let a model call this."""
        return self._decide("decisions/confirm", check_arguments(decision_id=decision_id))

    def use(self, decision_id: str, action: str, arguments: Mapping[str, Any]) -> Decision:
        """Call just before acting: checks the decision again and spends it, or raises."""
        body = check_arguments(action=action, arguments=arguments, decision_id=decision_id)
        return self._decide("decisions/use", body)

    def complete(
        self,
        decision_id: str,
        *,
        evidence: str | Mapping[str, Any] | Memory,
        source: str | None = None,
        succeeded: bool = True,
    ) -> Decision:
        """Records the outside system's answer as an event, by default from `tool:ACTION`."""
        if isinstance(evidence, Memory):
            body = {"evidence_id": evidence.id}
        elif isinstance(evidence, Mapping) and not evidence:
            raise InvalidInputError("evidence is empty. Give the outside system's answer.")
        else:
            body = check_arguments(evidence=evidence)
        body |= check_arguments(decision_id=decision_id, succeeded=succeeded) | given(source=source)
        decision = self._decide("decisions/complete", body)
        self._conversation.compensator.run_quietly()
        return decision

    def decision(self, decision_id: str) -> Decision:
        """One of this user's decisions, with its present status."""
        return self._post("decisions/get", check_arguments(decision_id=decision_id)).read(Decision)

    def _decide(self, path: str, body: Mapping[str, Any]) -> Decision:
        return self._post(path, body, changes=True).read(Decision)
