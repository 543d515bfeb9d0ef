"""The commands that run the HTTP API and say who may call it: `serve` and `principal`."""

from typing import Annotated

import msgspec
import typer

import memory_ledger
from memory_ledger import Sensitivity

from . import output, parsing
from .help import Commands
from .options import Invocation, Json, open_ledger, setting

commands = Commands()
_principals = Commands("Add, list or revoke those who may call the HTTP API.")
commands.add_typer(_principals, name="principal")

_Name = Annotated[str, typer.Argument(metavar="NAME", help="A service or a duty, not a person.")]


@commands.command()
def serve(
    context: typer.Context,
    host: Annotated[str, setting("--host", "HOST", "The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, setting("--port", "PORT", "0 takes any free one.", min=0, max=65_535)
    ] = 8000,
    workers: Annotated[int, setting("--workers", "N", "How many processes.", min=1, max=256)] = 1,
    config_file: Annotated[
        str | None,
        setting("--config", "FILE", "TOML: OIDC, limits, tenants, models, OPA, operator, console."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Serve the HTTP API and the web console, until stopped.

    It serves every tenant, and prints its URL. The console is at /console.
    Logs go to standard error, as JSON.
    """
    from .. import http

    def announce(url: str) -> None:
        line = msgspec.json.encode({"url": url}).decode() if as_json else f"Listening on {url}"
        print(line, flush=True)

    place: Invocation = context.obj
    config = http.Config(
        place.ledger,
        place.keys,
        place.root_key,
        tenant=place.tenant,
        policy=place.policy,
        witnesses=place.witnesses,
        embedder=place.embedder,
        reranker=place.reranker,
        extractor=place.extractor,
    )
    if config_file is not None:
        config = http.read_config(parsing.file_text(config_file, "the configuration"), config)
    http.serve(config, host=host, port=port, workers=workers, on_listening=announce)


@_principals.command()
def add(
    context: typer.Context,
    name: _Name,
    roles: Annotated[
        list[str],
        typer.Option(
            "--role",
            metavar="ROLE",
            help="agent, application, reviewer, auditor, privacy_officer or admin; also "
            "content_reader, declassifier, or one of your own. Repeatable.",
        ),
    ],
    users: Annotated[
        list[str] | None,
        typer.Option("--user", metavar="ID", help="A user it may act for; else any. Repeatable."),
    ] = None,
    groups: Annotated[
        list[str] | None,
        typer.Option("--group", metavar="ID", help="A group it may act in; else any. Repeatable."),
    ] = None,
    sources: Annotated[
        list[str] | None,
        typer.Option(
            "--source", metavar="SOURCE", help="A source it may attest; else by role. Repeatable."
        ),
    ] = None,
    clearance: Annotated[
        Sensitivity,
        typer.Option("--clearance", metavar="LEVEL", help=f"One of {', '.join(Sensitivity)}."),
    ] = Sensitivity.INTERNAL,
    public_key: Annotated[
        str | None,
        typer.Option("--public-key", metavar="KEY", help="Its Ed25519 key, in base64."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Register a principal, and print its API key. The key is shown only once."""
    principal = memory_ledger.Principal(
        name,
        roles=roles,
        clearance=clearance,
        users=users or None,
        groups=groups or None,
        sources=sources or None,
        public_key=public_key,
    )
    with open_ledger(context) as ledger:
        api_key = ledger.add_principal(principal)
    if as_json:
        output.print_json({"name": principal.name, "api_key": api_key})
    else:
        output.say(f"Added {principal.name}. Keep its key: it is not shown again.", aside=True)
        output.say(api_key)


@_principals.command("list")
def list_principals(context: typer.Context, as_json: Json = False) -> None:
    """List the principals, the revoked ones too."""
    with open_ledger(context) as ledger:
        registrations = ledger.principals()
    if as_json:
        output.print_json_array(msgspec.to_builtins(registrations, order="deterministic"))
        return
    for registration in registrations:
        principal = registration.principal
        output.say((principal.name, "cyan"), ("  revoked" if registration.revoked else "", "red"))
        for label in ("roles", "users", "groups", "sources"):
            names = getattr(principal, label)
            output.field(label, "(any)" if names is None else ", ".join(sorted(names)) or "(none)")
        output.field("clearance", principal.clearance)
        output.field("added", output.moment(registration.added_at))
    if not registrations:
        output.say("There is no principal. Add one: `memory-ledger principal add`.", aside=True)


@_principals.command()
def revoke(context: typer.Context, name: _Name, as_json: Json = False) -> None:
    """End a principal's API key, at once and on every worker."""
    with open_ledger(context) as ledger:
        ledger.revoke_principal(name)
    if as_json:
        output.print_json({"name": name, "revoked": True})
    else:
        output.say(("Revoked", "bold green"), f": {name}")
