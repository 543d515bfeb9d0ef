"""The commands of the gate: `authorize`, `decision` and `compensation`."""

import json
import re
from typing import Annotated, Any

import msgspec
import typer

from memory_ledger import Decision, DecisionStatus, InvalidInputError, Verdict

from . import output, parsing
from .help import Commands
from .options import DecisionId, Json, Who, open_ledger, option, with_session

commands = Commands()
_decisions = Commands("Show, confirm, use, complete or replay a decision.")
_compensations = Commands("List or close actions whose support was revoked.")
commands.add_typer(_decisions, name="decision")
commands.add_typer(_compensations, name="compensation")

# More digits than a double holds, or a leading zero, mean an account or a code, not an amount.
_LITERAL = re.compile(r"true|false|-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,15})?")
_OUTCOMES = {
    Verdict.ALLOW: ("Allowed", "bold green", 0),
    Verdict.DENY: ("Denied", "bold red", 1),
    Verdict.CONFIRM: ("Needs the user's confirmation", "bold yellow", 3),
}

_Action = Annotated[str, typer.Argument(metavar="ACTION", help="The action's name.")]
_Positional = Annotated[
    str | None, typer.Argument(metavar="[JSON]", help="Its arguments, as a JSON object.")
]
_Arguments = Annotated[str | None, option("--arguments", "JSON", "The same object, as an option.")]
_Pairs = Annotated[
    list[str] | None,
    option("--arg", "NAME=VALUE", "One argument: a number, true, false or text. Repeatable."),
]


@commands.command()
@with_session
def authorize(
    who: Who,
    action: _Action,
    positional: _Positional = None,
    arguments: _Arguments = None,
    pairs: _Pairs = None,
    supported_by: Annotated[
        list[str] | None, option("--supported-by", "ID", "A memory it rests on. Repeatable.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Ask whether an action may run with these arguments.

    Exits with 0 if allowed, 1 if denied, and 3 if the user must confirm.
    """
    values = _gather(positional, arguments, pairs)
    with who.open() as chat:
        decision = chat.authorize(action, values, supported_by=supported_by or ())
    _answer(decision, as_json)


@_decisions.command()
@with_session
def show(who: Who, id: DecisionId, as_json: Json = False) -> None:
    """Show a decision, and what became of it."""
    with who.open() as chat:
        _show(chat.decision(id), as_json)


@_decisions.command()
@with_session
def confirm(who: Who, id: DecisionId, as_json: Json = False) -> None:
    """Give the user's yes. The answer is a new decision, with a new id.

    Exits as `authorize` does, since the facts are checked again.
    """
    with who.open() as chat:
        decision = chat.confirm(id)
    _answer(decision, as_json)


@_decisions.command()
@with_session
def use(
    who: Who,
    id: DecisionId,
    action: _Action,
    positional: _Positional = None,
    arguments: _Arguments = None,
    pairs: _Pairs = None,
    as_json: Json = False,
) -> None:
    """Check a decision again and spend it, just before acting.

    Give the action and the arguments that are about to run. Act only if this exits with 0.
    """
    values = _gather(positional, arguments, pairs)
    with who.open() as chat:
        _show(chat.use(id, action, values), as_json)


@_decisions.command()
@with_session
def complete(
    who: Who,
    id: DecisionId,
    evidence: Annotated[
        str, option("--evidence", "TEXT", "The outside system's answer; - reads standard input.")
    ],
    source: Annotated[
        str | None,
        option(
            "--source",
            "SOURCE",
            "tool:NAME or external:NAME; by default tool:ACTION.",
        ),
    ] = None,
    failed: Annotated[bool, typer.Option("--failed", help="The action did not happen.")] = False,
    as_json: Json = False,
) -> None:
    """Record the outside system's answer, which marks the action done."""
    answer = parsing.text_or_input(evidence, "the evidence")
    with who.open() as chat:
        _show(chat.complete(id, evidence=answer, source=source, succeeded=not failed), as_json)


@_decisions.command()
def replay(
    context: typer.Context,
    id: DecisionId,
    current: Annotated[
        bool, option("--current", None, "Ask the policy in force, not the one that decided.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Put a decision's recorded facts to its policy again.

    Exits with 0 if the verdict is the same, and 1 if not.
    """
    with open_ledger(context) as ledger:
        result = ledger.replay(id, current=current)
    if as_json:
        output.print_json({"agrees": result.agrees} | msgspec.to_builtins(result))
    else:
        lead = ("Agrees", "bold green") if result.agrees else ("Differs", "bold red")
        output.say(lead, f": it was {result.decision.verdict}, and replays as {result.verdict}.")
        for reason in result.reasons:
            output.paragraph("  - ", reason.message)
        output.field("decided by", result.decision.policy_digest)
        output.field("replayed by", result.policy_digest)
    raise typer.Exit(0 if result.agrees else 1)


@_compensations.command("list")
def list_compensations(context: typer.Context, as_json: Json = False) -> None:
    """List, for all users, the actions that ran on support since revoked."""
    with open_ledger(context) as ledger:
        pending = ledger.compensations()
    if as_json:
        output.print_json_array(pending)
        return
    for item in pending:
        _show(item.decision, as_json=False)
        output.field("user", item.decision.user)
        output.field("revoked", item.cause)
        output.field("reversible", "yes" if item.reversible else "no")
    if not pending:
        output.say("No action awaits compensation.", aside=True)


@_compensations.command()
def close(
    context: typer.Context,
    id: DecisionId,
    evidence: Annotated[
        str, option("--evidence", "TEXT", "How it was made good; - reads standard input.")
    ],
    as_json: Json = False,
) -> None:
    """Take an action off the list, once it has been made good."""
    note = parsing.text_or_input(evidence, "the evidence")
    with open_ledger(context) as ledger:
        ledger.mark_compensated(id, evidence=note)
    if as_json:
        output.print_json({"id": id, "status": DecisionStatus.COMPENSATED})
    else:
        output.say(("Compensated", "bold green"), f": {id}")


def _answer(decision: Decision, as_json: bool) -> None:
    _show(decision, as_json)
    raise typer.Exit(_OUTCOMES[decision.verdict][2])


def _show(decision: Decision, as_json: bool) -> None:
    if as_json:
        output.print_json({"allowed": decision.allowed} | msgspec.to_builtins(decision))
        return
    label, style, _ = _OUTCOMES[decision.verdict]
    output.say((label, style), f": {decision.action}")
    for reason in decision.reasons:
        output.paragraph("  - ", reason.message)
    output.field("arguments", json.dumps(decision.arguments, ensure_ascii=False))
    for memory in decision.support:
        output.field("rests on", memory)
    for memory in decision.traced_to:
        output.field("repeats", memory)
    output.field("decision", decision.id)
    if decision.verdict is not Verdict.DENY:
        is_open = decision.status is DecisionStatus.OPEN
        until = f" until {output.moment(decision.expires_at)}" if is_open else ""
        output.field("status", f"{decision.status}{until}")
    if decision.outcome:
        output.field("outcome", decision.outcome)
    output.field("policy", decision.policy_digest)


def _gather(
    positional: str | None, arguments: str | None, pairs: list[str] | None
) -> dict[str, Any]:
    if positional is not None and arguments is not None:
        raise InvalidInputError(
            "Give the JSON object after the action or by --arguments, not both."
        )
    document = arguments if positional is None else positional
    values = parsing.optional_object(document, "The object of arguments") or {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not name or not equals:
            raise InvalidInputError("--arg must be NAME=VALUE, such as --arg amount=950.")
        if name in values:
            raise InvalidInputError("An argument is given twice. Give each once.")
        values[name] = json.loads(value) if _LITERAL.fullmatch(value) else value
    return values
