"""The ledger of one tenant, behind a server."""

import io
import math
import os
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, Self

import msgspec

from memory_ledger import (
    Compensation,
    Compensator,
    ConsistencyProof,
    ExportReport,
    ImportReport,
    InclusionProof,
    InvalidInputError,
    LogEntry,
    PolicyInfo,
    Principal,
    Registration,
    Replay,
    Report,
    check_arguments,
)

from .audit import RemoteAudit
from .calls import Calls, require_none
from .conversation import Conversation, given
from .evidence import RemoteEvidence
from .files import checked_path, encoded_files, private_file
from .pinning import PinnedLog
from .privacy import RemotePrivacyVerbs
from .session import RemoteSession

if TYPE_CHECKING:
    from .transport import Transport

_REINDEX_STEP = 1_000


class _Reindexed(msgspec.Struct):
    embedded: int | None
    done: int
    total: int
    refusal: str | None


class _ExportPage(msgspec.Struct):
    text: str
    cursor: str | None
    report: ExportReport


class _Entries(msgspec.Struct):
    entries: list[LogEntry]
    cursor: int | str | None


class RemoteLedger(RemotePrivacyVerbs):
    """Made by `connect`. Safe across threads and fork.

    The token decides who calls, so `principal` must be left out.
    """

    def __init__(self, transport: "Transport", log: PinnedLog, signing_key: bytes | None) -> None:
        self._transport = transport
        self._calls = Calls(transport)
        self._log = log
        self._signing_key = signing_key
        self._compensator = Compensator(
            pending=self.compensations,
            claim=self.claim_compensation,
            release=self.release_compensation,
            close=lambda id, evidence: self.mark_compensated(id, evidence=evidence),
        )

    def __repr__(self) -> str:
        return f"<RemoteLedger {self._transport.url}>"

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def verifier_key(self) -> str:
        """The pinned public key that checks this ledger's checkpoints, proofs and receipts."""
        return self._log.key

    @property
    def size(self) -> int:
        """How many entries the log has."""
        return self._log.size()

    @property
    def audit(self) -> RemoteAudit:
        """The auditor's questions."""
        return RemoteAudit(self._calls)

    @property
    def evidence(self) -> RemoteEvidence:
        """What an outside auditor can check with the public key alone."""
        return RemoteEvidence(self._calls, self._log)

    def me(self) -> Principal:
        """Who the token says that the caller is."""
        return self._calls.get("me", None).read(Principal)

    def session(
        self,
        user: str,
        *,
        agent: str | None = None,
        id: str | None = None,
        task: str | None = None,
        group: str | None = None,
        principal: Principal | None = None,
        continuation: str | None = None,
    ) -> RemoteSession:
        """An `id` belongs to its user. Without one, each call begins a new session.

        Nothing is sent yet, so a user whom the principal may not act for is refused on first use.
        """
        require_none(principal)
        id = os.urandom(12).hex() if id is None else id
        session = check_arguments(user=user, id=id) | given(agent=agent, task=task, group=group)
        return RemoteSession(
            Conversation(
                self._transport,
                session,
                given(continuation=continuation).get("continuation"),
                self._compensator,
                self._signing_key,
                self._log,
            )
        )

    def set_policy(
        self,
        *,
        data: Mapping[str, Any] | None = None,
        bundle: bytes | Literal["shipped"] | None = None,
        principal: Principal | None = None,
    ) -> None:
        """Replaces the policy's settings, its compiled Rego, or both, as one log entry."""
        self._calls.change("policy", given(data=data, bundle=bundle), principal, method="PUT")

    def policy(self, *, principal: Principal | None = None) -> PolicyInfo:
        """The policy in force."""
        return self._calls.get("policy", principal).read(PolicyInfo)

    def reindex(
        self,
        *,
        afresh: bool = False,
        start: int = 0,
        limit: int | None = None,
        progress: Callable[[int, int], None] | None = None,
        principal: Principal | None = None,
    ) -> int:
        """Embeds the active memories that lack a vector by the server's model, in as many
        requests as it takes, and returns how many. Run again, it resumes."""
        if progress is not None and not callable(progress):
            raise InvalidInputError("progress must be a function of the work done and in all")
        check_arguments(afresh=afresh, start=start)
        given(limit=limit)
        stop = math.inf if limit is None else start + limit
        embedded, refusal = 0, None
        while True:
            body = {"afresh": afresh, "start": start, "limit": min(stop - start, _REINDEX_STEP)}
            step = self._calls.change("reindex", body, principal, slow=True).read(_Reindexed)
            embedded, refusal = embedded + (step.embedded or 0), refusal or step.refusal
            afresh, start = False, step.done
            if progress:
                progress(step.done, step.total)
            if start >= min(stop, step.total):
                break
        if refusal:
            raise InvalidInputError(refusal, code="texts_refused")
        return embedded

    def add_principal(self, new: Principal, *, principal: Principal | None = None) -> str:
        """Registers a principal and returns its API key, which is never shown again."""
        if not isinstance(new, Principal):
            raise InvalidInputError("new must be a Principal")
        return self._calls.change("principals", msgspec.to_builtins(new), principal).field(
            "api_key", str
        )

    def principals(self, *, principal: Principal | None = None) -> list[Registration]:
        return self._calls.get("principals", principal).read(list[Registration])

    def revoke_principal(self, name: str, *, principal: Principal | None = None) -> None:
        """Its API key stops working at once."""
        self._calls.change("principals/revoke", check_arguments(name=name), principal)

    def register_key(self, public_key: str, *, principal: Principal | None = None) -> None:
        """Registers the caller's own Ed25519 key, as `public_key_of` gives it."""
        self._calls.change(
            "me/key", check_arguments(public_key=public_key), principal, method="PUT"
        )

    def replay(
        self, decision_id: str, *, current: bool = False, principal: Principal | None = None
    ) -> Replay:
        """Puts a decision's recorded facts to the policy that made it, or to the `current` one."""
        body = check_arguments(decision_id=decision_id, current=current)
        return self._calls.ask("decisions/replay", body, principal).read(Replay)

    def compensations(self, *, principal: Principal | None = None) -> list[Compensation]:
        """The actions that were begun on support since revoked, and are not yet made good."""
        return self._calls.get("compensations", principal).read(list[Compensation])

    def on_compensation(self, action: str, handler: Callable[[Compensation], object]) -> None:
        """Registers, in this process, how to undo an action that the settings call reversible.

        A crash can make the handler run twice: use the decision's id as an idempotency key.
        """
        self._compensator.register(action, handler)

    def compensate(self) -> int:
        """Runs the handlers for what another process revoked, or what failed before."""
        return self._compensator.run()

    def claim_compensation(self, decision_id: str, *, principal: Principal | None = None) -> bool:
        """Takes five minutes' sole right to undo an action. False if another worker has it."""
        body = check_arguments(decision_id=decision_id)
        return self._calls.change("compensations/claim", body, principal).field("claimed", bool)

    def release_compensation(self, decision_id: str, *, principal: Principal | None = None) -> None:
        """Gives up a claim, so that another attempt need not wait."""
        self._calls.change(
            "compensations/release", check_arguments(decision_id=decision_id), principal
        )

    def mark_compensated(
        self, decision_id: str, *, evidence: str, principal: Principal | None = None
    ) -> None:
        """Takes an action off the list, with a note of how it was made good."""
        body = check_arguments(decision_id=decision_id, evidence=evidence)
        self._calls.change("compensations/close", body, principal)

    def import_file(
        self,
        path: str | os.PathLike[str] | io.BytesIO | Mapping[str, bytes],
        *,
        user: str = "default",
        source: str = "external:import",
        format: str | None = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        columns: Mapping[str, str] | None = None,
        date_order: str | None = None,
        timezone: str | None = None,
        trust_sources: bool = False,
        restore: bool = False,
        dry_run: bool = False,
        principal: Principal | None = None,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> ImportReport:
        """Imports a file or a folder, as one request. `progress` is told once, at the end."""
        require_none(principal)
        options = {
            "format": format,
            "encoding": encoding,
            "delimiter": delimiter,
            "columns": columns,
            "date_order": date_order,
            "timezone": timezone,
            "trust_sources": trust_sources,
            "restore": restore,
        }
        body = check_arguments(user=user, source=source, dry_run=dry_run) | _as_json(options)
        body["files"] = encoded_files(path)
        report = self._calls.change("imports", body, principal, slow=True).read(ImportReport)
        if progress:
            progress("importing", report.rows, report.rows)
        return report

    def export_file(
        self,
        path: str | os.PathLike[str],
        *,
        user: str | None = None,
        format: str | None = None,
        principal: Principal | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> ExportReport:
        """Writes a user's memories, or the tenant's, to a new file with mode 0600.

        `format` is "jsonl" or "markdown", by default as the name suggests. `progress` is told how
        many memories are written. No erasure reaches the file.
        """
        require_none(principal)
        location, cursor = checked_path(path), None
        if format is None:
            format = "markdown" if location.suffix.lower() in (".md", ".markdown") else "jsonl"
        with private_file(location) as file:
            while True:
                text, cursor, report = self.export_page(user=user, format=format, cursor=cursor)
                file.write(text.encode())
                if progress:
                    progress(report.memories)
                if cursor is None:
                    return report

    def export_page(
        self,
        *,
        user: str | None = None,
        format: str = "jsonl",
        cursor: str | None = None,
        principal: Principal | None = None,
    ) -> tuple[str, str | None, ExportReport]:
        """A part of an export's text, the next cursor or None at the end, and the counts so far."""
        body = given(user=user, cursor=cursor) | _as_json({"format": format})
        page = self._calls.ask("exports", body, principal, slow=True).read(_ExportPage)
        return page.text, page.cursor, page.report

    def checkpoint(self) -> str:
        """A signed note of the log's size and root. Keep it, and give it to the next `connect`."""
        return self._log.checkpoint()

    def entries(self, *, start: int = 0, principal: Principal | None = None) -> Iterator[LogEntry]:
        require_none(principal)
        check_arguments(start=start)

        def pages(page: _Entries) -> Iterator[LogEntry]:
            yield from page.entries
            while page.cursor is not None and page.entries:
                page = page_from(page.entries[-1].index + 1)
                yield from page.entries

        def page_from(index: int) -> _Entries:
            return self._calls.get(f"log/entries?cursor={index:d}", None).read(_Entries)

        return pages(page_from(start))

    def prove_inclusion(self, index: int, *, principal: Principal | None = None) -> InclusionProof:
        require_none(principal)
        return self._log.prove_inclusion(check_arguments(index=index)["index"])

    def prove_consistency(self, checkpoint: str, *, to: str | None = None) -> ConsistencyProof:
        """Proves that today's log, or the checkpoint `to`, extends an earlier checkpoint."""
        body = check_arguments(checkpoint=checkpoint) | given(to=to)
        return self._log.prove_consistency(body["checkpoint"], body.get("to"))

    def verify(
        self,
        *,
        checkpoint: str | None = None,
        progress: Callable[[int, int], None] | None = None,
        principal: Principal | None = None,
    ) -> Report:
        """Has the server check every entry, row and key, by default against the latest checkpoint
        that this client saw. `progress` is told once, at the end."""
        body = given(checkpoint=self._log.latest if checkpoint is None else checkpoint)
        report = self._calls.ask("log/verify", body, principal, slow=True).read(Report)
        if progress:
            progress(report.entries, report.entries)
        return report


def _as_json(options: dict[str, Any]) -> dict[str, Any]:
    """The server checks what they mean; here it is only made sure that JSON can hold them."""
    checked: dict[str, Any] = check_arguments(arguments=options)["arguments"]
    return checked
