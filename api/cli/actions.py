"""The command that asks the gate: `authorize`."""

import json
import re
from typing import Annotated, Any

import msgspec
import typer

from memory_ledger import InvalidInputError, Verdict

from . import output, parsing
from .options import Agent, Group, Json, SessionId, Task, User, open_ledger, option

commands = typer.Typer()

# More digits than a double holds, or a leading zero, mean an account or a code, not an amount.
_LITERAL = re.compile(r"true|false|-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,15})?")
_OUTCOMES = {
    Verdict.ALLOW: ("Allowed", "bold green", 0),
    Verdict.DENY: ("Denied", "bold red", 1),
    Verdict.CONFIRM: ("Needs the user's confirmation", "bold yellow", 3),
}


@commands.command(rich_help_panel="Actions and erasure")
def authorize(
    context: typer.Context,
    action: Annotated[str, typer.Argument(metavar="ACTION", help="The action's name.")],
    positional: Annotated[
        str | None, typer.Argument(metavar="[JSON]", help="Its arguments, as a JSON object.")
    ] = None,
    arguments: Annotated[
        str | None, option("--arguments", "JSON", "The same object, as an option.")
    ] = None,
    pairs: Annotated[
        list[str] | None,
        option("--arg", "NAME=VALUE", "One argument: a number, true, false or text. Repeatable."),
    ] = None,
    supported_by: Annotated[
        list[str] | None, option("--supported-by", "ID", "A memory it rests on. Repeatable.")
    ] = None,
    user: User = "default",
    agent: Agent = None,
    session: SessionId = None,
    task: Task = None,
    group: Group = None,
    as_json: Json = False,
) -> None:
    """Ask whether an action may run with these arguments.

    Exits with 0 if allowed, 1 if denied, and 3 if the user must confirm.
    """
    if positional is not None and arguments is not None:
        raise InvalidInputError(
            "Give the JSON object after the action or by --arguments, not both."
        )
    values = _gather(arguments if positional is None else positional, pairs or [])
    with open_ledger(context) as ledger:
        chat = ledger.session(user, agent=agent, id=session, task=task, group=group)
        decision = chat.authorize(action, values, supported_by=supported_by or ())
    label, style, status = _OUTCOMES[decision.verdict]
    if as_json:
        output.print_json({"allowed": decision.allowed} | msgspec.to_builtins(decision))
    else:
        output.say((label, style), f": {decision.action}")
        for reason in decision.reasons:
            output.paragraph("  - ", reason.message)
        output.field("arguments", json.dumps(decision.arguments, ensure_ascii=False))
        for memory in decision.support:
            output.field("rests on", memory)
        output.field("decision", decision.id)
    raise typer.Exit(status)


def _gather(document: str | None, pairs: list[str]) -> dict[str, Any]:
    values = parsing.optional_object(document, "The object of arguments") or {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not name or not equals:
            raise InvalidInputError("--arg must be NAME=VALUE, such as --arg amount=950.")
        if name in values:
            raise InvalidInputError("An argument is given twice. Give each once.")
        values[name] = json.loads(value) if _LITERAL.fullmatch(value) else value
    return values
