"""The options that several commands share, and the ledger that the global ones point at."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

import memory_ledger

if TYPE_CHECKING:
    from memory_ledger import Ledger

_JSON_FLAG = "memory_ledger.json"


@dataclass(frozen=True, slots=True)
class Invocation:
    ledger: str
    keys: str | None
    root_key: str | None
    tenant: str


def open_ledger(
    context: typer.Context, *, create: bool = False, recovering: bool = False
) -> "Ledger":
    place: Invocation = context.obj
    return memory_ledger.Ledger.open(
        place.ledger,
        keys=place.keys,
        root_key=place.root_key,
        tenant=place.tenant,
        create=create,
        recovering=recovering,
    )


def open_if_present(context: typer.Context) -> "Ledger | None":
    try:
        return open_ledger(context)
    except memory_ledger.NotFoundError as error:
        if error.code != "no_ledger":
            raise
        return None


def option(
    name: str, metavar: str | None, help: str, *aliases: str, variable: str = "", **settings: Any
) -> Any:
    """An option that MEMORY_LEDGER_<NAME> also sets."""
    suffix = variable or name.removeprefix("--").replace("-", "_").upper()
    return typer.Option(
        name,
        *aliases,
        metavar=metavar,
        help=help,
        envvar=f"MEMORY_LEDGER_{suffix}",
        show_envvar=False,
        **settings,
    )


def _either_json(context: typer.Context, given: bool) -> bool:
    """Lets --json stand before the command as well as after it."""
    context.meta[_JSON_FLAG] = wanted = bool(given or context.meta.get(_JSON_FLAG))
    return wanted


Json = Annotated[bool, option("--json", None, "Print only JSON.", callback=_either_json)]
Where = Annotated[
    str | None, option("--where", "JSON", 'Filter on metadata: {"year": {"$gte": 2024}}.')
]

_WHO: dict[str, Any] = {"rich_help_panel": "Session"}
User = Annotated[str, option("--user", "ID", "The user to act for.", "-u", **_WHO)]
Agent = Annotated[str | None, option("--agent", "ID", "The agent that is acting.", **_WHO)]
SessionId = Annotated[
    str | None, option("--session", "ID", "A session to continue; else a new one.", **_WHO)
]
Task = Annotated[str | None, option("--task", "ID", "The task in hand.", **_WHO)]
Group = Annotated[str | None, option("--group", "ID", "The group to act in.", **_WHO)]
