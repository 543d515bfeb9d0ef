"""The commands for the register of people's requests."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated

import typer

from memory_ledger import PrivacyRequest, RequestKind

from . import output, parsing
from .help import Commands
from .options import Json, open_ledger, option

commands = Commands()
_request = Commands("Keep the register of people's requests, with their due dates.")
commands.add_typer(_request, name="request")
_Reference = Annotated[
    str, typer.Argument(metavar="REFERENCE", help="The request's number: no personal data.")
]


class _Outcome(StrEnum):
    FULFILLED = "fulfilled"
    PARTLY_FULFILLED = "partly_fulfilled"
    REFUSED = "refused"
    WITHDRAWN = "withdrawn"


@_request.command("open")
def open_request(
    context: typer.Context,
    reference: _Reference,
    kind: Annotated[RequestKind, typer.Option("--kind", help="What they ask for.")],
    subject: Annotated[str, option("--subject", "ID", "Who asks.")],
    received: Annotated[str | None, option("--received", "TIME", "By default, now.")] = None,
    due: Annotated[
        str | None, option("--due", "TIME", "By default, one calendar month after that.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Enter a request. An erasure, export or restriction with its reference completes it."""
    received_at, due_at = (
        parsing.optional_time(received, "--received"),
        parsing.optional_time(due, "--due"),
    )
    with open_ledger(context) as ledger:
        request = ledger.open_request(
            kind=kind, subject=subject, reference=reference, received_at=received_at, due_at=due_at
        )
    _show(request, as_json)


@_request.command("extend")
def extend_request(
    context: typer.Context,
    reference: _Reference,
    due: Annotated[str, option("--due", "TIME", "The new due date.")],
    as_json: Json = False,
) -> None:
    """Move an open request's due date."""
    due_at = parsing.time(due, "--due")
    with open_ledger(context) as ledger:
        _show(ledger.extend_request(reference, due_at=due_at), as_json)


@_request.command("close")
def close_request(
    context: typer.Context,
    reference: _Reference,
    outcome: Annotated[_Outcome, typer.Option("--outcome", help="How it ended.")] = (
        _Outcome.FULFILLED
    ),
    as_json: Json = False,
) -> None:
    """Record how a request ended."""
    with open_ledger(context) as ledger:
        _show(ledger.close_request(reference, outcome=outcome), as_json)


@_request.command("list")
def list_requests(
    context: typer.Context,
    open_only: Annotated[bool, typer.Option("--open", help="Only those still open.")] = False,
    as_json: Json = False,
) -> None:
    """List the register, soonest due first."""
    with open_ledger(context) as ledger:
        requests = ledger.requests(open_only=open_only)
    if as_json:
        output.print_json_array(requests)
    elif not requests:
        output.say("No requests.", aside=True)
    else:
        for request in requests:
            _show(request, as_json)


def _show(request: PrivacyRequest, as_json: bool) -> None:
    if as_json:
        output.print_json(request)
        return
    status = ("overdue", "bold red") if request.overdue else (request.outcome or "open", "")
    output.say((request.reference, "bold"), f"  {request.kind}  ", status)
    fields: Sequence[tuple[str, str | None]] = (
        ("subject", request.subject),
        ("received", output.moment(request.received_at)),
        ("due", output.moment(request.due_at)),
        ("completed", output.moment(request.completed_at) if request.completed_at else None),
        ("receipts", ", ".join(request.receipts)),
    )
    for label, value in fields:
        if value:
            output.field(label, value)
