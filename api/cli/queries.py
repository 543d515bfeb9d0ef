"""The `audit` commands: what happened, who read what, and undoing a bad source."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memory_ledger import InvalidInputError

from . import evidence, output, parsing
from .options import DecisionId, Json, MemoryId, open_ledger
from .tables import Format, Row, print_rows

if TYPE_CHECKING:
    from memory_ledger import AuditMemory, AuditPage, Decision, Impact, Justification

commands = typer.Typer()
_audit = typer.Typer(help="Ask what happened, and export evidence of it.")
commands.add_typer(_audit, name="audit", rich_help_panel="Audit")
_audit.add_typer(evidence.audit_commands)

_PAGE = 1000
_WHEN = ["time", "log_index", "what", "principal"]
_EVENT = [*_WHEN, "record", "kind", "user", "agent", "source", "action", "verdict"]
_READ = ["time", "log_index", "principal", "user", "agent", "session"]
_MEMORY = ["id", "kind", "state", "trust", "poisoned", "source", "user", "key", "text"]
_ARGUMENT = ["name", "value", "rule", "memory", "matches", "grounded", "evidence", "reasons"]


def _filter(name: str, metavar: str, help: str) -> Any:
    """No variable sets a filter: one left in the shell would hide events unnoticed."""
    return typer.Option(name, metavar=metavar, help=help)


_Since = Annotated[str | None, _filter("--since", "TIME", "From this time on.")]
_Until = Annotated[str | None, _filter("--until", "TIME", "Before this time.")]
_By = Annotated[str | None, _filter("--by", "PRINCIPAL", "The principal that acted.")]
_Subject = Annotated[str | None, _filter("--subject", "ID", "The person it is about.")]
_Source = Annotated[str | None, _filter("--source", "SOURCE", "Such as external:web.")]
_Limit = Annotated[int | None, typer.Option("--limit", "-n", min=1, help="Stop after this many.")]
_Format = Annotated[Format, typer.Option("--format", help="How to print the rows.")]


def _period(since: str | None, until: str | None) -> dict[str, Any]:
    return {
        "since": parsing.optional_time(since, "--since"),
        "until": parsing.optional_time(until, "--until"),
    }


def _items(ask: Callable[..., "AuditPage[Any]"], limit: int | None) -> Iterator[Any]:
    cursor, left = None, limit
    while left != 0:
        page = ask(limit=min(left or _PAGE, _PAGE), cursor=cursor)
        yield from page.items
        if (cursor := page.cursor) is None:
            return
        left = left and left - len(page.items)
    output.say("There is more: raise --limit, or leave it out.", aside=True)


def _list(
    items: Iterator[Any],
    to_row: Callable[[Any], Row],
    columns: Sequence[str],
    form: Format,
    as_json: bool,
) -> None:
    if as_json:
        output.print_json_array(items)
    else:
        print_rows(items, to_row, columns, form)


def _event_row(event: Any) -> Row:
    return dataclasses.asdict(event) | {"principal": event.principal or event.principal_id}


def _memory_row(memory: "AuditMemory") -> dict[str, object]:
    row = {name: getattr(memory, name, getattr(memory.content, name, None)) for name in _MEMORY}
    return row | {"poisoned": "yes" if memory.poisoned else None}


@_audit.command()
def events(
    context: typer.Context,
    since: _Since = None,
    until: _Until = None,
    by: _By = None,
    subject: _Subject = None,
    memory: Annotated[str | None, _filter("--memory", "ID", "A memory or a decision.")] = None,
    what: Annotated[str | None, _filter("--what", "WORD", "Such as written or read.")] = None,
    source: _Source = None,
    action: Annotated[str | None, _filter("--action", "NAME", "A decision's action.")] = None,
    verdict: Annotated[str | None, _filter("--verdict", "WORD", "allow, confirm or deny.")] = None,
    newest_first: Annotated[bool, typer.Option("--newest-first", help="Go backwards.")] = False,
    limit: _Limit = None,
    form: _Format = Format.TABLE,
    as_json: Json = False,
) -> None:
    """List what happened, in order of time."""
    with open_ledger(context) as ledger:
        ask = partial(
            ledger.audit.events,
            **_period(since, until),
            by=by,
            subject=subject,
            memory=memory,
            what=what,
            source=source,
            action=action,
            verdict=verdict,
            newest_first=newest_first,
        )
        _list(_items(ask, limit), _event_row, _EVENT, form, as_json)


@_audit.command()
def reads(
    context: typer.Context,
    id: MemoryId,
    since: _Since = None,
    until: _Until = None,
    by: _By = None,
    limit: _Limit = None,
    form: _Format = Format.TABLE,
    as_json: Json = False,
) -> None:
    """List who read a memory or a decision."""
    with open_ledger(context) as ledger:
        ask = partial(ledger.audit.reads, id, **_period(since, until), by=by)
        _list(_items(ask, limit), _event_row, _READ, form, as_json)


@_audit.command("source")
def from_source(
    context: typer.Context,
    source: Annotated[str, typer.Argument(help="Such as external:web.")],
    since: _Since = None,
    until: _Until = None,
    by: _By = None,
    subject: _Subject = None,
    limit: _Limit = None,
    form: _Format = Format.TABLE,
    as_json: Json = False,
) -> None:
    """List what came from a source."""
    with open_ledger(context) as ledger:
        period = _period(since, until)
        ask = partial(ledger.audit.from_source, source, **period, by=by, subject=subject)
        _list(_items(ask, limit), _memory_row, _MEMORY, form, as_json)


@_audit.command()
def beliefs(
    context: typer.Context,
    user: Annotated[str, typer.Argument(help="The user that the agent acted for.")],
    at: Annotated[str | None, _filter("--at", "TIME", "A time or a log size; else now.")] = None,
    agent: Annotated[str | None, _filter("--agent", "ID", "Add this agent's own.")] = None,
    session: Annotated[str | None, _filter("--session", "ID", "Add this session's own.")] = None,
    task: Annotated[str | None, _filter("--task", "ID", "Add this task's own.")] = None,
    group: Annotated[str | None, _filter("--group", "ID", "Add this group's.")] = None,
    limit: _Limit = None,
    form: _Format = Format.TABLE,
    as_json: Json = False,
) -> None:
    """List what an agent believed at a time."""
    is_size = at is not None and at.isdecimal() and len(at) < 19
    then: datetime | int | None = int(at) if at and is_size else parsing.optional_time(at, "--at")
    with open_ledger(context) as ledger:
        ask = partial(
            ledger.audit.beliefs,
            user,
            at=then,
            agent=agent,
            session=session,
            task=task,
            group=group,
        )
        _list(_items(ask, limit), _memory_row, _MEMORY, form, as_json)


@_audit.command()
def why(
    context: typer.Context, id: DecisionId, form: _Format = Format.TABLE, as_json: Json = False
) -> None:
    """Trace a decision's arguments to their evidence, or to the reason they failed."""
    with open_ledger(context) as ledger:
        found = ledger.audit.why(id)
    if as_json:
        output.print_json(found)
    elif form is Format.TABLE:
        _show_justification(found)
    else:
        print_rows(found.arguments, _argument_row, _ARGUMENT, form)


def _argument_row(argument: Any) -> Row:
    return dataclasses.asdict(argument) | {
        "evidence": " ".join(argument.evidence),
        "reasons": " ".join(reason.code for reason in argument.reasons),
    }


def _show_justification(found: "Justification") -> None:
    decision = found.decision
    output.say((f"{decision.action}: {decision.verdict}", "bold"), f" ({decision.status})")
    facts = [
        ("Policy", decision.policy_digest),
        *(("Reason", reason.message) for reason in decision.reasons),
        ("Confirms", found.confirms),
        *(("Accepted", reason.message) for reason in found.accepted),
        ("Confirmed by", found.confirmed_by),
        ("Outcome", decision.outcome),
    ]
    for label, value in facts:
        if value:
            output.field(label, value)
    tables: list[tuple[Sequence[Any], Callable[[Any], Row], Sequence[str]]] = [
        (found.arguments, _argument_row, _ARGUMENT),
        (found.memories, _memory_row, _MEMORY),
        (found.history, _event_row, _WHEN),
    ]
    for items, to_row, columns in tables:
        if items:
            output.say()
            print_rows(items, to_row, columns, Format.TABLE)


@_audit.command()
def impact(
    context: typer.Context, id: MemoryId, form: _Format = Format.TABLE, as_json: Json = False
) -> None:
    """Show all that a memory has touched: what came from it, who read it, what was decided."""
    with open_ledger(context) as ledger:
        _show_impact(_whole(partial(ledger.audit.impact, id)), form, as_json)


@_audit.command()
def revoke(
    context: typer.Context,
    source: _Source = None,
    by: _By = None,
    since: _Since = None,
    until: _Until = None,
    poisoned: Annotated[
        bool, typer.Option("--poisoned", help="Also bar what agents wrote after seeing them.")
    ] = False,
    reason: Annotated[str | None, _filter("--reason", "TEXT", "Why it is wrong. Sealed.")] = None,
    expect: Annotated[str | None, _filter("--expect", "DIGEST", "Revoke, as previewed.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Revoke without a preview.")] = False,
    form: _Format = Format.TABLE,
    as_json: Json = False,
) -> None:
    """Revoke all that a source or a principal wrote. Without --expect or --yes, only preview."""
    origin: dict[str, Any] = {"source": source, "by": by, "poisoned": poisoned}
    origin |= _period(since, until)
    with open_ledger(context) as ledger:
        if expect is None and not yes:
            found = _whole(partial(ledger.audit.preview_revoke, **origin))
            note = f"Nothing was revoked. To go ahead, add --expect {found.digest} and a --reason."
        elif reason is None:
            raise InvalidInputError("Give a --reason for the revocation.")
        else:
            found = ledger.audit.revoke(**origin, reason=reason, expect=expect, limit=_PAGE)
            count = found.counts["roots"] + found.counts["descendants"]
            note = f"Revoked {output.counted(count, 'memory', 'memories')}."
            note += f" The first {_PAGE:,} of each kind are listed." if found.cursor else ""
    _show_impact(found, form, as_json)
    if not as_json:
        output.say(note, aside=True)


def _whole(ask: Callable[..., "Impact"]) -> "Impact":
    found = ask(limit=_PAGE)
    while found.cursor:
        page = ask(limit=_PAGE, cursor=found.cursor)
        joined = {name: getattr(found, name) + getattr(page, name) for name in found.counts}
        found = dataclasses.replace(found, **joined, cursor=page.cursor)
    return found


def _show_impact(found: "Impact", form: Format, as_json: bool) -> None:
    if as_json:
        output.print_json(found)
        return
    memories = {
        "root": found.roots,
        "descendant": found.descendants,
        "influenced": found.influenced,
    }
    rows = [{"how": how} | _memory_row(each) for how, part in memories.items() for each in part]
    rows += map(_decision_row, found.decisions)
    rows += ({"how": "reader", "id": name} for name in found.readers)
    print_rows(rows, lambda row: row, ["how", *_MEMORY], form)


def _decision_row(decision: "Decision") -> dict[str, object]:
    return {
        "how": "decision",
        "id": decision.id,
        "state": decision.status,
        "user": decision.user,
        "text": f"{decision.action}: {decision.verdict}",
    }
