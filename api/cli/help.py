"""Commands whose help is plain text under headings. Typer's own takes 0.1 s to import."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import typer
from typer.core import TyperCommand, TyperGroup

PROGRAM = "memory-ledger"
CONTEXT_SETTINGS: dict[str, Any] = {"help_option_names": ["--help", "-h"], "max_content_width": 100}
_Run = TypeVar("_Run", bound=Callable[..., Any])
_MAX_NAME_CELLS = 28


def write_sections(formatter: Any, rows: Iterable[tuple[str, tuple[str, str]]]) -> None:
    """Each row is a heading, and a name with its meaning."""
    sections = defaultdict(list)
    for heading, row in rows:
        sections[heading].append(row)
    for heading, section in sections.items():
        with formatter.section(heading):
            formatter.write_dl(section, col_max=_MAX_NAME_CELLS)


def _heading(item: object, default: str) -> str:
    chosen = getattr(item, "rich_help_panel", None)
    return chosen if isinstance(chosen, str) else default


class _Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        rows = [
            (_heading(each, f"{each.param_type_name.capitalize()}s"), record)
            for each in self.get_params(ctx)
            if (record := each.get_help_record(ctx))
        ]
        rows.sort(key=lambda row: (row[0] != "Arguments", row[0] != "Options"))
        write_sections(formatter, rows)


class _Group(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        rows = (
            (_heading(command, "Commands"), (name, (command.help or "").partition("\n\n")[0]))
            for name, command in self.commands.items()
        )
        write_sections(formatter, rows)


class Commands(typer.Typer):
    """A module's commands, or with `help`, a command that has commands of its own."""

    def __init__(self, help: str | None = None) -> None:
        super().__init__(help=help, cls=_Group, rich_markup_mode=None)

    def command(self, name: str | None = None, **settings: Any) -> Callable[[_Run], _Run]:
        return super().command(name, cls=_Command, **settings)


def help_for(root: Any, words: Sequence[str]) -> str | None:
    """The answer to `COMMAND ... --help`, or None for any other words.

    The parser gives the same, but imports Pydantic first to convert the global options.
    """
    *names, last = words
    if last not in CONTEXT_SETTINGS["help_option_names"]:
        return None
    context = typer.Context(root, info_name=PROGRAM, **CONTEXT_SETTINGS)
    for name in names:
        command = getattr(context.command, "commands", {}).get(name)
        if command is None:
            return None
        context = typer.Context(command, parent=context, info_name=name)
    return context.get_help()
