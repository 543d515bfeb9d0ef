"""The commands by which a person decides on memories: review, revoke, correct, pause, resume."""

from typing import Annotated

import typer

from . import cards, parsing
from .help import Commands
from .options import Json, MemoryId, Who, option, with_session

commands = Commands()
_review = Commands("List, approve or reject what waits for review.")
commands.add_typer(_review, name="review")


@_review.command("list")
@with_session
def list_candidates(who: Who, as_json: Json = False) -> None:
    """List a user's candidates, and why each one waits."""
    with who.open() as chat:
        cards.show_all(chat.candidates(), as_json, what="candidates")


@_review.command()
@with_session
def approve(who: Who, id: MemoryId, as_json: Json = False) -> None:
    """Make a candidate active. This counts as the user's own word."""
    with who.open() as chat:
        cards.show_written(chat.approve(id), as_json)


@_review.command()
@with_session
def reject(who: Who, id: MemoryId, as_json: Json = False) -> None:
    """Revoke a candidate, and all that came from it."""
    with who.open() as chat:
        cards.show_changed(chat.reject(id), as_json)


@commands.command()
@with_session
def revoke(
    who: Who,
    id: MemoryId,
    # Apart from `erase --reason`, which is not sealed.
    reason: Annotated[str, option("--reason", "TEXT", "Why it is wrong. Sealed.")],
    poisoned: Annotated[
        bool,
        typer.Option(
            "--poisoned", help="Also bar from the gate what agents wrote after seeing it."
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """Retract a memory as wrong, with all that came from it.

    `compensation list` then shows the actions that relied on it.
    """
    with who.open() as chat:
        cards.show_changed(chat.revoke(id, reason=reason, poisoned=poisoned), as_json)


@commands.command()
@with_session
def correct(
    who: Who,
    id: MemoryId,
    text: Annotated[
        str, typer.Argument(metavar="TEXT", help="The new wording; - reads standard input.")
    ],
    as_json: Json = False,
) -> None:
    """Replace a fact with the user's own wording."""
    text = parsing.text_or_input(text, "the text")
    with who.open() as chat:
        cards.show_written(chat.correct(id, text), as_json)


@commands.command()
@with_session
def pause(who: Who, id: MemoryId, as_json: Json = False) -> None:
    """Keep a memory, and all that came from it, out of use."""
    with who.open() as chat:
        cards.show_changed(chat.pause(id), as_json)


@commands.command()
@with_session
def resume(who: Who, id: MemoryId, as_json: Json = False) -> None:
    """Bring a paused memory back into use."""
    with who.open() as chat:
        cards.show_changed(chat.resume(id), as_json)
