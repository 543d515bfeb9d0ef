"""The results as Markdown."""

from collections.abc import Iterator

from ..tables import rounded, table, verdict
from .contenders import CONTENDERS, Contender
from .rounds import Figure, Results
from .targets import FLAT_MEMORY, HELP_MS, outcomes

COMPARED = {
    "write": "One write",
    "bulk": "Bulk load",
    "search-small": "Search of 100",
    "search-large": "Search of 10,000",
    "first-search": "Start and first search",
}


def cost(work: str, figure: Figure) -> float:
    """Milliseconds for one call or one memory."""
    return figure.mean_ms if work == "bulk" else figure.median_ms


def shown(figure: Figure, is_rate: bool) -> str:
    return f"{rounded(1e3 / figure.mean_ms)}/s" if is_rate else f"{rounded(figure.median_ms)} ms"


def _label(contender: Contender) -> str:
    return f"**{contender.label}**" if contender.is_ours else contender.label


def targets(results: Results) -> str:
    figures, rows = results.figures, []
    for outcome in outcomes(figures):
        target = outcome.target
        ours, theirs = (
            shown(figures[work][name], target.is_rate)
            for work, name in (target.ours, target.theirs)
        )
        speed = f"{outcome.speed:.2f}"
        if not target.is_rate:
            speed += f" ({outcome.speed_with_closing:.2f})"
        result = outcome.verdict.replace("missed", verdict(False))
        against = f"{target.against}: {theirs}"
        rows.append((target.what, ours, against, speed, f"{target.speed:.2f} or more", result))
    if "verify" in figures:
        short, long = (figures[name]["ledger"].peak_bytes for name in ("verify-short", "verify"))
        few, many = results.sizes.entries
        rows.append(
            (
                f"`verify`, peak memory at {many:,} entries",
                f"{long / 1e6:.0f} MB",
                f"At {few:,}: {short / 1e6:.0f} MB",
                "",
                f"under {FLAT_MEMORY} times as much",
                verdict(long < FLAT_MEMORY * short),
            )
        )
    if "help" in figures:
        took = figures["help"]["ledger"]
        limit, result = f"under {HELP_MS} ms", verdict(took.median_ms < HELP_MS)
        rows.append(("`--help`", shown(took, False), "", "", limit, result))
    return table("", ("Work", "Ours", "Against", "Our speed", "Target", "Result"), rows)


def _cell(work: str, figure: Figure | None) -> str:
    if figure is None:
        return ""
    if work == "bulk":
        return shown(figure, True)
    return f"{rounded(figure.median_ms)} ({rounded(figure.mean_ms)})"


def times(results: Results) -> str:
    works = [work for work in COMPARED if work in results.figures]
    rows = [
        [_label(CONTENDERS[name]), *(_cell(w, results.figures[w].get(name)) for w in works)]
        for name in CONTENDERS
        if name in results.durability
    ]
    header = [COMPARED[work] + ("" if work == "bulk" else ", ms") for work in works]
    return table("", ("Store", *header), rows)


def stores(results: Results) -> str:
    def cells(name: str) -> Iterator[str]:
        for work in ("bulk", "write"):
            figure = results.figures.get(work, {}).get(name)
            yield rounded(figure.bytes_per_memory) if figure else ""
        figure = results.figures.get("search-large", {}).get(name)
        yield f"{figure.nearest_share:.0%}" if figure else ""

    header = ("Store", "Bytes a memory, in bulk", "One by one", "Finds the nearest", "Commits")
    rows = [
        (_label(contender), *cells(name), results.durability[name])
        for name, contender in CONTENDERS.items()
        if name in results.durability
    ]
    return table("", header, rows)


def losses(results: Results) -> str:
    """Every work at which some peer on the same kind of database does better."""
    lines = []
    for ours in (CONTENDERS["ledger"], CONTENDERS["ledger-pg"]):
        on = ours.label.rpartition(" ")[2]
        for work, title in (COMPARED | {"bytes": "Space"}).items():
            figures = results.figures.get("bulk" if work == "bytes" else work, {})
            costs = {
                name: figure.bytes_per_memory if work == "bytes" else cost(work, figure)
                for name, figure in figures.items()
                if bool(CONTENDERS[name].databases) == bool(ours.databases)
            }
            if ours.name in costs and (best := min(costs, key=costs.get)) != ours.name:
                times_more = f"{costs[ours.name] / costs[best]:.2f} times"
                unit = "the bytes" if work == "bytes" else "the time"
                lines.append(f"- {title}, {on}: {times_more} {unit} of {CONTENDERS[best].label}.")
    return "\n".join(lines) or "No peer that was measured did better."


def billion(results: Results) -> str | None:
    """Arithmetic on the PostgreSQL figures, for 1,000 tenants of a million memories each."""
    works = ("write", "bulk", "writers")
    found = [results.figures.get(work, {}).get("ledger-pg") for work in works]
    if not all(found):
        return None
    write, bulk, writers = found
    least, most = sorted((bulk.bytes_per_memory, write.bytes_per_memory))
    rate = 1e3 / writers.mean_ms
    rows = [
        ("One tenant of a million", f"{rounded(least / 1e3)} to {rounded(most / 1e3)} GB"),
        ("One server of 100 tenants", f"{rounded(least / 10)} to {rounded(most / 10)} GB"),
        ("Ten servers: a billion", f"{rounded(least / 1e3)} to {rounded(most / 1e3)} TB"),
        ("Loading one tenant, from one process", f"{rounded(bulk.mean_ms * 1e3 / 60)} minutes"),
        (
            "Single writes to one tenant, from one process",
            f"{rounded(rate)} a second, or {rounded(rate * 86_400 / 1e6)} million a day",
        ),
    ]
    return table("", ("On paper", "From the figures above"), rows)


def blocks(results: Results, setting: str) -> dict[str, str]:
    """By the name of their place in docs/performance.md."""
    plan = billion(results)
    return {
        "targets": targets(results),
        "times": times(results),
        "losses": losses(results),
        "stores": f"{stores(results)}\n\n{setting}.",
    } | ({"billion": plan} if plan else {})


def cpu_times(results: Results) -> str:
    """For tuning on a busy machine, where only these mean anything."""
    rows = [
        (
            outcome.target.what,
            outcome.target.against,
            *(rounded(results.figures[w][name].cpu_ms) for w, name in outcome.target[1:3]),
            f"{outcome.speed_by_cpu:.2f}",
            f"{outcome.target.speed:.2f}",
        )
        for outcome in outcomes(results.figures)
    ]
    title = "By CPU time, with closing. It leaves out the disk, and PostgreSQL's own work."
    header = ("Work", "Against", "Ours, ms", "Theirs, ms", "Our speed", "Target by the clock")
    return table(title, header, rows)
