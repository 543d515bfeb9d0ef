"""The commands that start a ledger and fill it: `init` and `import`."""

from typing import Annotated

import typer

import memory_ledger

from . import output, parsing
from .options import Json, open_if_present, open_ledger, option

commands = typer.Typer()
_PANEL = "Getting started"


@commands.command(rich_help_panel=_PANEL)
def init(
    context: typer.Context,
    settings: Annotated[
        str | None,
        option("--settings", "FILE", "Policy settings, in JSON or TOML. They replace the old."),
    ] = None,
    role: Annotated[
        str, option("--database-role", "NAME", "The PostgreSQL role to print grants for.")
    ] = "memory_ledger",
    as_json: Json = False,
) -> None:
    """Create a ledger if there is none, and print its public key."""
    grants = {}
    if _is_url(context.obj.ledger):
        grants["data"] = memory_ledger.grants("data", role=role)
    if _is_url(context.obj.keys):
        grants["keys"] = memory_ledger.grants("keys", role=role)
    data = None if settings is None else parsing.settings_file(settings)
    if data is not None:
        memory_ledger.check_settings(data)
    existing = open_if_present(context)
    with existing or open_ledger(context, create=True) as ledger:
        if data is not None:
            ledger.set_policy(data=data)
        key = ledger.verifier_key
    # A URL may hold a password.
    place = "PostgreSQL" if "data" in grants else context.obj.ledger
    if as_json:
        output.print_json(
            {
                "ledger": place,
                "tenant": context.obj.tenant,
                "created": existing is None,
                "settings_loaded": data is not None,
                "verifier_key": key,
            }
            | ({"grants": grants} if grants else {})
        )
        return
    outcome = "There is already a ledger in" if existing else "Created a ledger in"
    loaded = "" if data is None else " Loaded the settings."
    output.say(f"{outcome} {place}.{loaded}", aside=True)
    output.say("This public key verifies its receipts and checkpoints:", aside=True)
    output.say((key, "bold"))
    for store, sql in grants.items():
        for line in (
            "",
            f"-- For the workers' role. Run in the {store} database:",
            *sql.split("\n"),
        ):
            output.say(line, aside=True)


def _is_url(place: str | None) -> bool:
    return place is not None and "://" in place


@commands.command("import", rich_help_panel=_PANEL)
def import_file(
    context: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE", help="One JSON object a line.")],
    user: Annotated[str, option("--user", "ID", "For rows that name no user.", "-u")] = "default",
    source: Annotated[
        str, option("--source", "SOURCE", "For rows that name no source.")
    ] = "external:import",
    as_json: Json = False,
) -> None:
    """Import memories from JSON Lines.

    A row has text, and may have user, agent, session, kind, key, source, observed_at, expires_at and metadata.

    One bad row and nothing is imported. A rerun skips the rows that are already there.
    """  # noqa: E501 - the help keeps line breaks
    with output.progress_bars(hidden=as_json) as advance:
        existing = open_if_present(context)
        if existing is None:
            advance("checking", 0, 1)
            memory_ledger.check_import(file, user=user, source=source)
        with existing or open_ledger(context, create=True) as ledger:
            report = ledger.import_file(file, user=user, source=source, progress=advance)
    if as_json:
        output.print_json(report)
        return
    skipped = f" Skipped {report.skipped:,} already there." if report.skipped else ""
    rows = output.counted(report.rows, "row", "rows")
    output.say(("Imported", "bold green"), f" {report.imported:,} of {rows}.{skipped}")
