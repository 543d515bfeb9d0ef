"""The command for a change of embedder: `reindex`."""

from functools import partial
from typing import Annotated

import typer

from . import output
from .help import Commands
from .options import Json, open_ledger

commands = Commands()


@commands.command()
def reindex(
    context: typer.Context,
    afresh: Annotated[
        bool, typer.Option("--afresh", help="Drop every vector first, even this model's.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Embed the memories with the model that --embedder names.

    If it is cut short, run it again: finished work is kept. Ids and proofs do not change.
    """
    with open_ledger(context) as ledger, output.progress_bars(hidden=as_json) as advance:
        embedded = ledger.reindex(afresh=afresh, progress=partial(advance, "embedding"))
    if as_json:
        output.print_json({"embedded": embedded})
    elif embedded:
        noun = "memory" if embedded == 1 else "memories"
        output.say(("Embedded", "bold green"), f" {embedded:,} {noun}.")
    else:
        output.say("Nothing to do: no memory lacks a vector by this model. --afresh remakes them.")
