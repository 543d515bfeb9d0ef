"""The privacy officer's verbs, through a server. Every receipt is verified on arrival."""

import json
from collections.abc import Iterable
from datetime import datetime

import msgspec

from memory_ledger import (
    ErasurePreview,
    Hold,
    IntegrityError,
    Principal,
    PrivacyRequest,
    Receipt,
    RequestKind,
    Standing,
    SubjectExport,
    check_arguments,
    verify_receipt,
)

from .calls import Calls, require_none
from .conversation import given
from .pinning import PinnedLog
from .replies import Reply


class _Receipts(msgspec.Struct):
    receipts: list[msgspec.Raw]


class _Swept(msgspec.Struct):
    receipt: msgspec.Raw


class RemotePrivacyVerbs:
    _calls: Calls
    _log: PinnedLog

    def preview_erase(
        self,
        *,
        subject: str | None = None,
        memory: str | None = None,
        sources: bool = False,
        names: Iterable[str] = (),
        principal: Principal | None = None,
    ) -> ErasurePreview:
        """What `erase` would take and keep, and which other memories mention one of `names`."""
        body = given(subject=subject, memory=memory) | check_arguments(sources=sources, names=names)
        return self._calls.ask("erasures/preview", body, principal, slow=True).read(ErasurePreview)

    def erase(
        self,
        *,
        subject: str | None = None,
        memory: str | None = None,
        reason: str = "unspecified",
        reference: str | None = None,
        sources: bool = False,
        expect: str | None = None,
        principal: Principal | None = None,
    ) -> Receipt:
        """Erases a subject, or one memory, and all that descends from them."""
        body = given(subject=subject, memory=memory, reference=reference, expect=expect)
        body |= check_arguments(sources=sources, reason=reason)
        reply = self._calls.change("erasures", body, principal, slow=True)
        receipt = self._log.open_receipt(reply.content)
        _require_reference([receipt], body.get("reference"))
        return receipt

    def erase_many(
        self,
        *,
        subjects: Iterable[str],
        reason: str = "unspecified",
        reference: str | None = None,
        principal: Principal | None = None,
    ) -> list[Receipt]:
        """Erases up to 1,000 people, each with a receipt of their own, in order."""
        require_none(principal)
        body = check_arguments(subjects=subjects, reason=reason) | given(reference=reference)
        receipts = self._open_all(self._calls.change("erasures/many", body, None, slow=True))
        if len({receipt.id for receipt in receipts}) != len(body["subjects"]):
            raise _other_receipt()
        _require_reference(receipts, body.get("reference"))
        return receipts

    def receipt(self, id: str, *, principal: Principal | None = None) -> Receipt:
        """The receipt with this id, or the newest with this reference, under a fresh proof."""
        body = check_arguments(id=id)
        receipt = self._log.open_receipt(self._calls.ask("receipts/get", body, principal).content)
        if body["id"] not in (receipt.id, receipt.reference):
            raise _other_receipt()
        return receipt

    def receipts(
        self,
        *,
        reference: str | None = None,
        before: int | None = None,
        limit: int = 100,
        principal: Principal | None = None,
    ) -> list[Receipt]:
        """Newest first, up to 1,000. For the next page, give the last one's `erasure_entry`."""
        body = given(reference=reference, before=before) | check_arguments(limit=limit)
        receipts = self._open_all(self._calls.ask("receipts/list", body, principal))
        if reference is not None:
            _require_reference(receipts, body["reference"])
        return receipts

    def export(
        self, *, subject: str, reference: str | None = None, principal: Principal | None = None
    ) -> SubjectExport:
        """All that an erasure of this person would reach, to answer a request for access."""
        body = check_arguments(subject=subject) | given(reference=reference)
        return self._calls.change("subjects/export", body, principal, slow=True).read(SubjectExport)

    def hold(self, *, subject: str, reason: str, principal: Principal | None = None) -> Hold:
        """Stops erasures and sweeps from destroying this person's records, present and future."""
        body = check_arguments(subject=subject, reason=reason)
        return self._calls.change("holds", body, principal).read(Hold)

    def release(self, hold_id: str, *, principal: Principal | None = None) -> list[Receipt]:
        """Ends a hold, finishes the erasures that waited for it, and gives their receipts."""
        body = check_arguments(hold_id=hold_id)
        return self._open_all(self._calls.change("holds/release", body, principal, slow=True))

    def holds(self, *, principal: Principal | None = None) -> list[Hold]:
        """The holds in force, oldest first."""
        return self._calls.get("holds", principal).read(list[Hold])

    def restrict(
        self,
        *,
        subject: str,
        reason: str = "unspecified",
        reference: str | None = None,
        principal: Principal | None = None,
    ) -> Standing:
        """Keeps this person's memories, present and future, but serves them to no agent."""
        body = check_arguments(subject=subject, reason=reason) | given(reference=reference)
        return self._calls.change("subjects/restrict", body, principal, slow=True).read(Standing)

    def resume(self, *, subject: str, principal: Principal | None = None) -> Standing:
        """Lifts a restriction."""
        body = check_arguments(subject=subject)
        return self._calls.change("subjects/resume", body, principal, slow=True).read(Standing)

    def withdraw_consent(
        self, *, subject: str, purpose: str | None = None, principal: Principal | None = None
    ) -> Standing:
        """From now on, writes that rest on this person's consent to the purpose are refused."""
        body = check_arguments(subject=subject) | given(purpose=purpose)
        return self._calls.change("consent/withdraw", body, principal).read(Standing)

    def give_consent(
        self, *, subject: str, purpose: str | None = None, principal: Principal | None = None
    ) -> Standing:
        """Ends a withdrawal."""
        body = check_arguments(subject=subject) | given(purpose=purpose)
        return self._calls.change("consent/give", body, principal).read(Standing)

    def standing(self, *, subject: str, principal: Principal | None = None) -> Standing:
        """This person's holds, restriction and withdrawals. Only an officer is shown holds."""
        body = check_arguments(subject=subject)
        return self._calls.ask("subjects/standing", body, principal).read(Standing)

    def sweep(self, *, limit: int = 1000, principal: Principal | None = None) -> Receipt | None:
        """Destroys one batch of what is due. None means that nothing is left to do."""
        reply = self._calls.change("sweeps", check_arguments(limit=limit), principal, slow=True)
        document = bytes(reply.read(_Swept).receipt)
        return None if document == b"null" else self._log.open_receipt(document)

    def open_request(
        self,
        *,
        kind: RequestKind | str,
        subject: str,
        reference: str,
        received_at: datetime | None = None,
        due_at: datetime | None = None,
        principal: Principal | None = None,
    ) -> PrivacyRequest:
        """Enters a request in the register. By default it is due in one calendar month."""
        require_none(principal)
        body = check_arguments(subject=subject, request_kind=kind, reference=reference)
        body["kind"] = body.pop("request_kind")
        body |= given(received_at=received_at, due_at=due_at)
        return self._calls.change("requests", body, None).read(PrivacyRequest)

    def extend_request(
        self, reference: str, *, due_at: datetime, principal: Principal | None = None
    ) -> PrivacyRequest:
        """Moves an open request's due date. The log keeps the earlier one."""
        require_none(principal)
        body = check_arguments(reference=reference, due_at=due_at)
        return self._calls.change("requests/extend", body, None).read(PrivacyRequest)

    def close_request(
        self, reference: str, *, outcome: str = "fulfilled", principal: Principal | None = None
    ) -> PrivacyRequest:
        """`outcome` is "fulfilled", "partly_fulfilled", "refused" or "withdrawn"."""
        body = check_arguments(reference=reference, outcome=outcome)
        return self._calls.change("requests/close", body, principal).read(PrivacyRequest)

    def requests(
        self, *, open_only: bool = False, principal: Principal | None = None
    ) -> list[PrivacyRequest]:
        """The register, soonest due first."""
        query = f"open_only={json.dumps(check_arguments(open_only=open_only)['open_only'])}"
        return self._calls.get(f"requests?{query}", principal).read(list[PrivacyRequest])

    def _open_all(self, reply: Reply) -> list[Receipt]:
        documents = [bytes(each) for each in reply.read(_Receipts).receipts]
        receipts = [verify_receipt(document, self._log.key) for document in documents]
        # Placing a checkpoint in the pinned history can take a request, so each is placed once.
        by_checkpoint = {json.loads(each)["proof"]["checkpoint"]: each for each in documents}
        for document in by_checkpoint.values():
            self._log.open_receipt(document)
        return receipts


def _require_reference(receipts: list[Receipt], reference: str | None) -> None:
    if any(receipt.reference != reference for receipt in receipts):
        raise _other_receipt()


def _other_receipt() -> IntegrityError:
    return IntegrityError(
        "The server gave other receipts than those that were asked for. Do not trust it.",
        code="bad_receipt",
    )
