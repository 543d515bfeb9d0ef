"""The commands about what a memory rests on: explain, stale, renew, reset-context and rule."""

from typing import Annotated

import typer

from memory_ledger import InvalidInputError, Kind, Scope, State

from . import cards, output, parsing, tree
from .help import Commands
from .options import DerivedFrom, Json, MemoryId, Source, Who, option, with_session

commands = Commands()
_rules = Commands("Add or list rules for what changes without being said.")
commands.add_typer(_rules, name="rule")


@commands.command()
@with_session
def explain(who: Who, id: MemoryId, as_json: Json = False) -> None:
    """Draw where a memory came from, and why it has its trust."""
    with who.open() as chat:
        explanation = chat.explain(id)
    if as_json:
        output.print_json(explanation)
    else:
        tree.draw(explanation)


@commands.command()
@with_session
def stale(who: Who, as_json: Json = False) -> None:
    """List the memories whose premises changed, with the cause."""
    with who.open() as chat:
        found = chat.stale()
    if as_json:
        output.print_json_array(found)
        return
    for item in found:
        cards.show(item.memory)
        output.field("cause", item.cause.memory or item.cause.code)
        output.field("rebuild from", ", ".join(item.rebuild_from) or "no parent stands")
    if not found:
        cards.show_none("stale memories")


@commands.command()
@with_session
def renew(
    who: Who,
    id: MemoryId,
    text: Annotated[
        str | None,
        typer.Argument(metavar="[TEXT]", help="New text, if it changed; - reads standard input."),
    ] = None,
    source: Source = "agent",
    derived_from: DerivedFrom = None,
    as_json: Json = False,
) -> None:
    """Replace a stale memory, on the premises that hold now."""
    text = text and parsing.text_or_input(text, "the text")
    with who.open() as chat:
        memory = chat.renew(id, text, source=source, derived_from=derived_from or None)
    cards.show_written(memory, as_json)


@commands.command()
@with_session
def reset_context(who: Who, as_json: Json = False) -> None:
    """Say that the model's context in a session was cleared."""
    if who.session is None:
        raise InvalidInputError("Give --session, to say whose context was cleared.")
    with who.open() as chat:
        chat.reset_context()
    if as_json:
        output.print_json({"session": who.session, "reset": True})
    else:
        output.say("The session now counts as having seen nothing.")


@_rules.command()
@with_session
def add(
    who: Who,
    when: Annotated[str, option("--when", "KEY", "The key whose change fires the rule.")],
    then: Annotated[str, option("--then", "KEY", "The key that depends on it.")],
    equals: Annotated[
        str | None, option("--equals", "VALUE", "Fire only when it comes to hold this.")
    ] = None,
    becomes: Annotated[
        str | None, option("--becomes", "TEXT", "The dependent's new text; else it goes stale.")
    ] = None,
    source: Source = "agent",
    derived_from: DerivedFrom = None,
    applies_to: Annotated[
        Scope, option("--applies-to", "SCOPE", f"Where it holds: {', '.join(Scope)}.")
    ] = Scope.USER,
    expires_at: Annotated[str | None, option("--expires-at", "TIME", "When it ends.")] = None,
    as_json: Json = False,
) -> None:
    """Say that one key depends on another. `revoke` takes a rule back."""
    expiry = parsing.optional_time(expires_at, "--expires-at")
    with who.open(create=True) as chat:
        rule = chat.add_rule(
            when=when,
            then=then,
            equals=equals,
            becomes=becomes,
            source=source,
            derived_from=derived_from or (),
            applies_to=applies_to,
            expires_at=expiry,
        )
    cards.show_written(rule, as_json)


@_rules.command("list")
@with_session
def list_rules(
    who: Who,
    every: Annotated[bool, option("--all", None, "Also the rules not in force.")] = False,
    as_json: Json = False,
) -> None:
    """List the rules in force for a user."""
    with who.open() as chat:
        found = chat.memories(state=None if every else State.ACTIVE, kind=Kind.RULE)
        cards.show_all(found, as_json, what="rules")
