"""The commands that write and read memories: `remember`, `list`, `search` and `history`."""

import itertools
import sys
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from memory_ledger import InvalidInputError, Kind, Memory, Scope, Sensitivity, State, Trust

from . import output, parsing
from .options import Agent, Group, Json, SessionId, Task, User, Where, open_ledger, option

commands = typer.Typer()
_PANEL = "Memories"
_STATE_STYLES = {State.ACTIVE: "green", State.CANDIDATE: "yellow", State.REVOKED: "red"}
_LISTED_STATES = [s.value for s in State if s not in (State.STAGED, State.EXPIRED, State.ERASED)]


def _time(name: str, help: str) -> Any:
    return option(name, "TIME", help, rich_help_panel="Times (2026-03-01 or 2026-03-01T09:00Z)")


def _reach(name: str, metavar: str, help: str, variable: str = "") -> Any:
    return option(name, metavar, help, variable=variable, rich_help_panel="People and access")


@commands.command(rich_help_panel=_PANEL)
def remember(
    context: typer.Context,
    text: Annotated[
        str, typer.Argument(metavar="TEXT", help="What to remember; - reads standard input.")
    ],
    key: Annotated[
        str | None, option("--key", "KEY", "Names a fact, so a later one can replace it.")
    ] = None,
    source: Annotated[
        str, option("--source", "SOURCE", "user, agent, tool:NAME or external:NAME.")
    ] = "agent",
    kind: Annotated[
        Kind, option("--kind", "KIND", "fact (a belief) or event (evidence).")
    ] = Kind.FACT,
    derived_from: Annotated[
        list[str] | None, option("--derived-from", "ID", "A memory it came from. Repeatable.")
    ] = None,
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
        _reach("--subject", "ID", "Someone else it is about. Repeatable.", "SUBJECTS"),
    ] = None,
    applies_to: Annotated[
        Scope, _reach("--applies-to", "SCOPE", f"Where it is seen: {', '.join(Scope)}.")
    ] = Scope.USER,
    readers: Annotated[
        list[str] | None,
        _reach("--reader", "ROLE", "A role that may read it. Repeatable.", "READERS"),
    ] = None,
    sensitivity: Annotated[
        Sensitivity, _reach("--sensitivity", "LEVEL", f"One of {', '.join(Sensitivity)}.")
    ] = Sensitivity.INTERNAL,
    user: User = "default",
    agent: Agent = None,
    session: SessionId = None,
    task: Task = None,
    group: Group = None,
    as_json: Json = False,
) -> None:
    """Store a fact, or record an event."""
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
    if text == "-":
        text = parsing.file_text("-", "the text").rstrip("\r\n")
    with open_ledger(context, create=True) as ledger:
        chat = ledger.session(user, agent=agent, id=session, task=task, group=group)
        if kind is Kind.EVENT:
            memory = chat.record(text, **common)
        else:
            memory = chat.remember(text, **common, **given)
    if as_json:
        output.print_json(memory)
    else:
        _show(memory, explained=True)


@commands.command("list", rich_help_panel=_PANEL)
def list_memories(
    context: typer.Context,
    state: Annotated[
        str, option("--state", "STATE", f"One of {', '.join(_LISTED_STATES)}, or all.")
    ] = "active",
    where: Where = None,
    limit: Annotated[
        int | None, option("--limit", "N", "Stop after this many.", "-n", min=1)
    ] = None,
    user: User = "default",
    agent: Agent = None,
    session: SessionId = None,
    task: Task = None,
    group: Group = None,
    as_json: Json = False,
) -> None:
    """List a user's memories, oldest first."""
    if state not in (*_LISTED_STATES, "all"):
        raise InvalidInputError(f"--state must be one of {', '.join(_LISTED_STATES)}, or all.")
    conditions = parsing.optional_object(where, "--where")
    with open_ledger(context) as ledger:
        chat = ledger.session(user, agent=agent, id=session, task=task, group=group)
        found = chat.memories(where=conditions, state=None if state == "all" else state)
        _show_all(itertools.islice(found, min(limit or sys.maxsize, sys.maxsize)), as_json)


@commands.command(rich_help_panel=_PANEL)
def search(
    context: typer.Context,
    query: Annotated[str, typer.Argument(metavar="QUERY", help="The words to look for.")],
    where: Where = None,
    limit: Annotated[int, option("--limit", "N", "At most this many.", "-n", min=1)] = 10,
    user: User = "default",
    agent: Agent = None,
    session: SessionId = None,
    task: Task = None,
    group: Group = None,
    as_json: Json = False,
) -> None:
    """Search a user's current memories, best match first."""
    conditions = parsing.optional_object(where, "--where")
    with open_ledger(context) as ledger:
        chat = ledger.session(user, agent=agent, id=session, task=task, group=group)
        hits = chat.search(query, limit=limit, where=conditions)
    if as_json:
        output.print_json_array(hits)
        return
    for hit in hits:
        _show(hit.memory, score=hit.score)
    if not hits:
        _show_none()


@commands.command(rich_help_panel=_PANEL)
def history(
    context: typer.Context,
    key: Annotated[str, typer.Argument(metavar="KEY", help="The fact's key.")],
    user: User = "default",
    agent: Agent = None,
    session: SessionId = None,
    task: Task = None,
    group: Group = None,
    as_json: Json = False,
) -> None:
    """Show every version of a fact, oldest first."""
    with open_ledger(context) as ledger:
        chat = ledger.session(user, agent=agent, id=session, task=task, group=group)
        _show_all(chat.history(key), as_json, explained=True)


def _show_all(memories: Iterable[Memory], as_json: bool, *, explained: bool = False) -> None:
    if as_json:
        output.print_json_array(memories)
        return
    is_empty = True
    for memory in memories:
        _show(memory, explained=explained)
        is_empty = False
    if is_empty:
        _show_none()


def _show_none() -> None:
    output.say("No memories found. Each user has their own: choose one with --user.", aside=True)


def _show(memory: Memory, *, score: float | None = None, explained: bool = False) -> None:
    output.say(
        (memory.id, "cyan"),
        (f"  {memory.state} {memory.kind}", _STATE_STYLES.get(memory.state, "dim")),
        (f"  trust: {memory.trust}", "yellow" if memory.trust is Trust.EXTERNAL else ""),
        ("" if score is None else f"  score: {score:.3g}", "dim"),
    )
    # The bar keeps a line of a memory from passing for the heading of another.
    for line in memory.text.split("\n"):
        output.paragraph(("  | ", "dim"), line)
    details = {
        "key": memory.key,
        "source": memory.source,
        "observed": output.moment(memory.observed_at),
        "valid from": memory.valid_from and output.moment(memory.valid_from),
        "valid until": memory.valid_until and output.moment(memory.valid_until),
        "expires": memory.expires_at and output.moment(memory.expires_at),
    }
    summary = "  ".join(f"{name}: {value}" for name, value in details.items() if value)
    output.paragraph("  ", (summary, "dim"))
    if explained or memory.state is not State.ACTIVE:
        for reason in memory.reasons:
            output.paragraph(("  - ", "dim"), (reason.message, "dim"))
