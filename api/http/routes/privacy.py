"""Erasure and its receipts, a person's other rights, holds, retention and the register."""

import json
from datetime import datetime
from typing import Annotated, Literal, TypedDict, cast

import msgspec

import memory_ledger
from memory_ledger import ErasurePreview, Hold, PrivacyRequest, RequestKind, Standing, SubjectExport

from ..bodies import Model
from ..operation import Call, InSession, Routes, arguments
from .memories import EXAMPLE_ID

routes = Routes("Privacy")
_Positive = Annotated[int, msgspec.Meta(ge=1)]
_Language = Literal["en", "zh"]


class Selector(Model):
    subject: str | None = None
    memory: str | None = None
    sources: bool = False


class PreviewRequest(Selector):
    """Give `subject` or `memory`. `sources` also takes that memory's evidence. `names` are looked
    for in the memories that would stay."""

    names: tuple[str, ...] = ()


class ForgetRequest(InSession):
    """`confirmed` is the person's own yes. Without it, only what agents wrote is reached."""

    ids: tuple[str, ...]
    confirmed: bool = False


class EraseRequest(Selector):
    """`reason` and `reference` stay readable for ever. `expect` is a preview's digest."""

    reason: str = "unspecified"
    reference: str | None = None
    expect: str | None = None


class EraseManyRequest(Model):
    subjects: tuple[str, ...]
    reason: str = "unspecified"
    reference: str | None = None


class ReceiptRequest(Model):
    """`id` is a receipt's id, or a reference, for the newest receipt that has it."""

    id: str


class ReceiptPageRequest(ReceiptRequest):
    """`names` gives a name to show for a recipient's keyed hash, as a preview pairs them."""

    language: _Language = "en"
    names: dict[str, str] = {}  # noqa: RUF012


class ReceiptsRequest(Model):
    """For the next page, `before` is the last receipt's `erasure_entry`."""

    reference: str | None = None
    before: Annotated[int, msgspec.Meta(ge=0)] | None = None
    limit: _Positive = 100


class SubjectRequest(Model):
    subject: str


class SubjectExportRequest(SubjectRequest):
    """`reference` completes the open request for access or portability that has it."""

    reference: str | None = None


class SubjectCopyRequest(SubjectExportRequest):
    format: Literal["json", "html"] = "json"
    language: _Language = "en"


class RestrictRequest(SubjectRequest):
    reason: str = "unspecified"
    reference: str | None = None


class ConsentRequest(SubjectRequest):
    """Without `purpose`, it covers every purpose."""

    purpose: str | None = None


class HoldRequest(SubjectRequest):
    reason: str


class ReleaseHoldRequest(Model):
    hold_id: str


class SweepRequest(Model):
    limit: _Positive = 1000


class RegisterEntry(Model):
    """By default it was received now, and is due one calendar month after that."""

    kind: RequestKind
    subject: str
    reference: str
    received_at: datetime | None = None
    due_at: datetime | None = None


class RegisterExtension(Model):
    reference: str
    due_at: datetime


class RegisterClosure(Model):
    """`outcome` is fulfilled, partly_fulfilled, refused or withdrawn."""

    reference: str
    outcome: str = "fulfilled"


class RegisterFilter(Model):
    open_only: bool = False


class ReceiptProof(TypedDict):
    entry: str
    index: int
    path: list[str]
    checkpoint: str


class Receipt(TypedDict):
    """Keep it whole: `memory-ledger verify-receipt` checks it offline."""

    format: str
    id: str
    selector: str
    reason: str
    reference: str | None
    requested_by: str
    requester_roles: list[str]
    continues: str | None
    erased: int
    retained: int
    counts: dict[str, int]
    retained_for: dict[str, int]
    stores: dict[str, int]
    keys_destroyed: int
    read_by: dict[str, int]
    readers: int
    residue: dict[str, int]
    not_covered: list[str]
    erasure_entry: int
    policy_digest: str
    completed_at: str
    proof: ReceiptProof


class Receipts(msgspec.Struct):
    receipts: list[Receipt]


class Swept(msgspec.Struct):
    """`receipt` is null once nothing is left to do."""

    receipt: Receipt | None


class Document(msgspec.Struct):
    """Save `content` as UTF-8, and send it to the person."""

    media_type: str
    content: str


def _signed(receipt: memory_ledger.Receipt) -> Receipt:
    return cast(Receipt, json.loads(receipt.to_json()))


def _all_signed(receipts: list[memory_ledger.Receipt]) -> Receipts:
    return Receipts([_signed(receipt) for receipt in receipts])


@routes.read("POST /v1/erasures/preview", subject="alice", names=["Alice Martin"])
def preview_erase(call: Call, body: PreviewRequest) -> ErasurePreview:
    """Show what an erasure would take, and what it would have to keep."""
    return call.ledger.preview_erase(**arguments(body), principal=call.principal)


@routes.write("POST /v1/erasures", subject="alice", reason="gdpr-17", reference="DSR-1042")
def erase(call: Call, body: EraseRequest) -> Receipt:
    """Erase a person or a memory, and all that derives from it."""
    return _signed(call.ledger.erase(**arguments(body), principal=call.principal))


@routes.write("POST /v1/memories/forget", ids=[EXAMPLE_ID])
def forget(call: Call, body: ForgetRequest) -> Receipt:
    """Erase some of this user's memories, from inside their session."""
    return _signed(call.session(body).forget(**arguments(body)))


@routes.write("POST /v1/erasures/many", subjects=["alice", "bob"], reason="account-closed")
def erase_many(call: Call, body: EraseManyRequest) -> Receipts:
    """Erase up to 1,000 people, each with a receipt of their own."""
    return _all_signed(call.ledger.erase_many(**arguments(body), principal=call.principal))


@routes.read("POST /v1/receipts/get", id="DSR-1042")
def get_receipt(call: Call, body: ReceiptRequest) -> Receipt:
    """Fetch a receipt again, by its id or reference."""
    return _signed(call.ledger.receipt(body.id, principal=call.principal))


@routes.read("POST /v1/receipts/page", id="DSR-1042", language="en")
def print_receipt(call: Call, body: ReceiptPageRequest) -> Document:
    """Get a receipt as a page to send to the person."""
    receipt = call.ledger.receipt(body.id, principal=call.principal)
    return Document("text/html", receipt.to_html(language=body.language, names=body.names))


@routes.read("POST /v1/receipts/list", limit=100)
def list_receipts(call: Call, body: ReceiptsRequest) -> Receipts:
    """List receipts, newest first."""
    return _all_signed(call.ledger.receipts(**arguments(body), principal=call.principal))


@routes.write("POST /v1/subjects/export", subject="alice")
def export_subject(call: Call, body: SubjectExportRequest) -> SubjectExport:
    """Gather all that is held about a person, for the officer.

    It shows legal holds. What is sent to the person comes from /v1/subjects/copy.
    """
    return call.ledger.export(**arguments(body), principal=call.principal)


@routes.write("POST /v1/subjects/copy", subject="alice", format="html")
def copy_for_subject(call: Call, body: SubjectCopyRequest) -> Document:
    """Get a person's data as JSON or as a page, to send to them."""
    export = call.ledger.export(
        subject=body.subject, reference=body.reference, principal=call.principal
    )
    if body.format == "html":
        return Document("text/html", export.to_html(language=body.language))
    return Document("application/json", export.to_json())


@routes.write("POST /v1/subjects/restrict", subject="alice", reason="Accuracy is contested")
def restrict_subject(call: Call, body: RestrictRequest) -> Standing:
    """Keep a person's memories, but serve them to no agent."""
    return call.ledger.restrict(**arguments(body), principal=call.principal)


@routes.write("POST /v1/subjects/resume", subject="alice")
def resume_subject(call: Call, body: SubjectRequest) -> Standing:
    """Lift a restriction."""
    return call.ledger.resume(subject=body.subject, principal=call.principal)


@routes.read("POST /v1/subjects/standing", subject="alice")
def get_standing(call: Call, body: SubjectRequest) -> Standing:
    """Show a person's holds, restriction and withdrawals of consent."""
    return call.ledger.standing(subject=body.subject, principal=call.principal)


@routes.write("POST /v1/consent/withdraw", subject="alice")
def withdraw_consent(call: Call, body: ConsentRequest) -> Standing:
    """Refuse, from now on, the writes that rest on a person's consent."""
    return call.ledger.withdraw_consent(**arguments(body), principal=call.principal)


@routes.write("POST /v1/consent/give", subject="alice")
def give_consent(call: Call, body: ConsentRequest) -> Standing:
    """End a withdrawal of consent."""
    return call.ledger.give_consent(**arguments(body), principal=call.principal)


@routes.write("POST /v1/holds", subject="alice", reason="Case 2026-114")
def place_hold(call: Call, body: HoldRequest) -> Hold:
    """Stop erasures and sweeps from destroying a person's records."""
    return call.ledger.hold(**arguments(body), principal=call.principal)


@routes.write("POST /v1/holds/release", hold_id="<the hold's id>")
def release_hold(call: Call, body: ReleaseHoldRequest) -> Receipts:
    """End a hold, and finish the erasures that waited for it."""
    return _all_signed(call.ledger.release(body.hold_id, principal=call.principal))


@routes.read("GET /v1/holds")
def list_holds(call: Call, body: Model) -> list[Hold]:
    """List the holds in force, oldest first."""
    return call.ledger.holds(principal=call.principal)


@routes.write("POST /v1/sweeps", limit=1000)
def sweep(call: Call, body: SweepRequest) -> Swept:
    """Destroy one batch of the records that are past their retention."""
    receipt = call.ledger.sweep(limit=body.limit, principal=call.principal)
    return Swept(None if receipt is None else _signed(receipt))


@routes.write("POST /v1/requests", kind="erasure", subject="alice", reference="DSR-1042")
def open_request(call: Call, body: RegisterEntry) -> PrivacyRequest:
    """Enter a person's request in the register."""
    return call.ledger.open_request(**arguments(body), principal=call.principal)


@routes.write("POST /v1/requests/extend", reference="DSR-1042", due_at="2030-03-01T00:00:00Z")
def extend_request(call: Call, body: RegisterExtension) -> PrivacyRequest:
    """Move an open request's due date."""
    return call.ledger.extend_request(**arguments(body), principal=call.principal)


@routes.write("POST /v1/requests/close", reference="DSR-1042", outcome="refused")
def close_request(call: Call, body: RegisterClosure) -> PrivacyRequest:
    """Record how a request ended."""
    return call.ledger.close_request(**arguments(body), principal=call.principal)


@routes.read("GET /v1/requests", open_only=False)
def list_requests(call: Call, body: RegisterFilter) -> list[PrivacyRequest]:
    """List the register, soonest due first."""
    return call.ledger.requests(open_only=body.open_only, principal=call.principal)
