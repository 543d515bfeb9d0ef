"""The commands that bring memories back: `search` and `context`."""

from typing import Annotated

import typer

from . import cards, output, parsing
from .help import Commands
from .options import Json, Where, Who, option, with_session

commands = Commands()
_Phrasings = Annotated[
    list[str],
    typer.Argument(metavar="QUERY...", help="What to look for, in quotes. More are rewordings."),
]


@commands.command()
@with_session
def search(
    who: Who,
    query: _Phrasings,
    where: Where = None,
    limit: Annotated[int, option("--limit", "N", "At most this many.", "-n", min=1)] = 10,
    kind: Annotated[str | None, option("--kind", "KIND", "event, fact, summary or rule.")] = None,
    since: Annotated[str | None, option("--since", "TIME", "Observed then or later.")] = None,
    until: Annotated[str | None, option("--until", "TIME", "Observed before then.")] = None,
    min_trust: Annotated[
        str | None, option("--min-trust", "TRUST", "agent, tool, user or system.")
    ] = None,
    same_agent: Annotated[bool, option("--same-agent", None, "Only what --agent wrote.")] = False,
    same_session: Annotated[
        bool, option("--same-session", None, "Only what --session wrote.")
    ] = False,
    min_relevance: Annotated[
        float | None, option("--min-relevance", "0..1", "Leave out weaker matches.")
    ] = None,
    half_life_days: Annotated[
        float | None, option("--half-life-days", "DAYS", "Halve a score at this age.")
    ] = None,
    diversity: Annotated[float, option("--diversity", "0..1", "Prefer unlike hits.")] = 0.0,
    no_rerank: Annotated[bool, option("--no-rerank", None, "Skip the reranker.")] = False,
    explain: Annotated[bool, option("--explain", None, "Show what each score is made of.")] = False,
    as_json: Json = False,
) -> None:
    """Search a user's current memories, best match first."""
    conditions = parsing.optional_object(where, "--where")
    start, end = parsing.optional_time(since, "--since"), parsing.optional_time(until, "--until")
    with who.open() as chat:
        hits = chat.search(
            query,
            limit=limit,
            where=conditions,
            kind=kind,
            since=start,
            until=end,
            min_trust=min_trust,
            same_agent=same_agent,
            same_session=same_session,
            min_relevance=min_relevance,
            half_life_days=half_life_days,
            diversity=diversity,
            rerank=not no_rerank,
        )
    if as_json:
        output.print_json_array(hits)
        return
    for hit in hits:
        cards.show(hit.memory, score=hit.score)
        if hit.outdated:
            output.paragraph("  ", (f"Outdated. {cards.because(hit.outdated)}", "yellow"))
        if explain:
            parts = "".join(f"  {name} {amount:+.2f}" for name, amount in hit.parts.items())
            output.paragraph("  ", (f"relevance {hit.relevance:.2f};{parts}", "dim"))
    if not hits:
        cards.show_none()


@commands.command("context")
@with_session
def show_context(
    who: Who,
    query: _Phrasings,
    budget: Annotated[int, option("--budget", "TOKENS", "At most this long.", min=1)] = 2000,
    untrusted: Annotated[
        bool, typer.Option("--untrusted", help="Also give external content, fenced.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Print a block for a prompt: standing facts, what changed, and what bears on the query."""
    with who.open() as chat:
        found = chat.context(query, budget=budget, untrusted=untrusted)
    if as_json:
        output.print_json(found)
    elif found.text:
        output.say_all([line] for line in found.text.removesuffix("\n").split("\n"))
    else:
        output.say(
            "Nothing trusted fits this query and budget. See also --user and --untrusted.",
            aside=True,
        )
