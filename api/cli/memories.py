"""The commands that write and read memories: `remember`, `list`, `search` and `history`."""

import itertools
import sys
from typing import Annotated, Any

import typer

from memory_ledger import InvalidInputError, Kind, Scope, Sensitivity, State

from . import cards, parsing
from .help import Commands
from .options import DerivedFrom, Json, Source, Where, Who, option, with_session

commands = Commands()
_LISTED_STATES = [s.value for s in State if s not in (State.STAGED, State.EXPIRED, State.ERASED)]


def _time(name: str, help: str) -> Any:
    return option(name, "TIME", help, rich_help_panel="Times (2026-03-01 or 2026-03-01T09:00Z)")


def _reach(name: str, metavar: str, help: str) -> Any:
    return option(name, metavar, help, rich_help_panel="People and access")


@commands.command()
@with_session
def remember(
    who: Who,
    text: Annotated[
        str, typer.Argument(metavar="TEXT", help="What to remember; - reads standard input.")
    ],
    key: Annotated[
        str | None, option("--key", "KEY", "Names a fact, so a later one can replace it.")
    ] = None,
    source: Source = "agent",
    kind: Annotated[
        Kind, option("--kind", "KIND", "fact (a belief), event (evidence) or summary.")
    ] = Kind.FACT,
    derived_from: DerivedFrom = None,
    metadata: Annotated[str | None, option("--metadata", "JSON", "A JSON object.")] = None,
    confidence: Annotated[float | None, option("--confidence", "NUMBER", "From 0 to 1.")] = None,
    pinned: Annotated[bool, option("--pinned", None, "Mark it as a standing fact.")] = False,
    observed_at: Annotated[str | None, _time("--observed-at", "When the evidence arose.")] = None,
    valid_from: Annotated[str | None, _time("--valid-from", "When it became true.")] = None,
    valid_until: Annotated[str | None, _time("--valid-until", "When it stops being true.")] = None,
    expires_at: Annotated[str | None, _time("--expires-at", "When to stop serving it.")] = None,
    speaker: Annotated[
        str | None, _reach("--speaker", "ID", "Who said it, if not the user.")
    ] = None,
    subjects: Annotated[
        list[str] | None,
        _reach("--subject", "ID", "Someone else it is about. Repeatable."),
    ] = None,
    applies_to: Annotated[
        Scope, _reach("--applies-to", "SCOPE", f"Where it is seen: {', '.join(Scope)}.")
    ] = Scope.USER,
    readers: Annotated[
        list[str] | None,
        _reach("--reader", "ROLE", "A role that may read it. Repeatable."),
    ] = None,
    sensitivity: Annotated[
        Sensitivity, _reach("--sensitivity", "LEVEL", f"One of {', '.join(Sensitivity)}.")
    ] = Sensitivity.INTERNAL,
    as_json: Json = False,
) -> None:
    """Store a fact or a summary, or record an event."""
    if kind is Kind.RULE:
        raise InvalidInputError("A rule is made by `memory-ledger rule add`.")
    common: dict[str, Any] = {
        "source": source,
        "speaker": speaker,
        "subjects": subjects or (),
        "metadata": parsing.optional_object(metadata, "--metadata"),
        "observed_at": parsing.optional_time(observed_at, "--observed-at"),
        "expires_at": parsing.optional_time(expires_at, "--expires-at"),
        "applies_to": applies_to,
        "readers": readers or None,
        "sensitivity": sensitivity,
    }
    facts_only: dict[str, Any] = {
        "key": key,
        "derived_from": derived_from or None,
        "valid_from": parsing.optional_time(valid_from, "--valid-from"),
        "valid_until": parsing.optional_time(valid_until, "--valid-until"),
        "confidence": confidence,
        "pinned": pinned or None,
    }
    given = {name: value for name, value in facts_only.items() if value is not None}
    if kind is Kind.EVENT and given:
        names = ", ".join(f"--{name.replace('_', '-')}" for name in given)
        raise InvalidInputError(f"An event takes no {names}. Leave that out, or use --kind fact.")
    text = parsing.text_or_input(text, "the text")
    with who.open(create=True) as chat:
        if kind is Kind.EVENT:
            memory = chat.record(text, **common)
        else:
            memory = chat.remember(text, kind=kind, **common, **given)
    cards.show_written(memory, as_json)


@commands.command("list")
@with_session
def list_memories(
    who: Who,
    state: Annotated[
        str, option("--state", "STATE", f"One of {', '.join(_LISTED_STATES)}, or all.")
    ] = "active",
    where: Where = None,
    limit: Annotated[
        int | None, option("--limit", "N", "Stop after this many.", "-n", min=1)
    ] = None,
    as_json: Json = False,
) -> None:
    """List a user's memories, oldest first."""
    if state not in (*_LISTED_STATES, "all"):
        raise InvalidInputError(f"--state must be one of {', '.join(_LISTED_STATES)}, or all.")
    conditions = parsing.optional_object(where, "--where")
    with who.open() as chat:
        found = chat.memories(where=conditions, state=None if state == "all" else state)
        cards.show_all(itertools.islice(found, min(limit or sys.maxsize, sys.maxsize)), as_json)


@commands.command()
@with_session
def history(
    who: Who,
    key: Annotated[str, typer.Argument(metavar="KEY", help="The fact's key.")],
    as_json: Json = False,
) -> None:
    """Show every version of a fact, oldest first."""
    with who.open() as chat:
        cards.show_all(chat.history(key), as_json, explained=True)
