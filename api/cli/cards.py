"""How a memory is shown on the terminal."""

from collections.abc import Iterable

from memory_ledger import Memory, Reason, State, Trust

from . import output

_STATE_STYLES = {State.ACTIVE: "green", State.CANDIDATE: "yellow", State.REVOKED: "red"}
_WAYS_FORWARD = {
    State.CANDIDATE: "It waits for `memory-ledger review approve {id}`, or `review reject`.",
    State.STALE: "See `memory-ledger stale`, then `memory-ledger renew {id}`.",
    State.SUPERSEDED: "It is kept as history.",
}


def heading(memory: Memory) -> list[output.Part]:
    return [
        (memory.id, "cyan"),
        (f"  {memory.state} {memory.kind}", _STATE_STYLES.get(memory.state, "dim")),
        (f"  trust: {memory.trust}", "yellow" if memory.trust is Trust.EXTERNAL else ""),
    ]


def because(reason: Reason) -> str:
    """The reason's message, with the memory that it is about."""
    if reason.memory is None or reason.memory in reason.message:
        return reason.message
    return f"{reason.message} ({reason.memory})"


def show_changed(memory: Memory, as_json: bool) -> None:
    if as_json:
        output.print_json(memory)
    else:
        show(memory, explained=True)


def show_written(memory: Memory, as_json: bool) -> None:
    """Also warns of a write that will not be served, since the exit status does not."""
    show_changed(memory, as_json)
    if not as_json and memory.state is not State.ACTIVE:
        causes = "".join(f" {reason.message}" for reason in memory.reasons)
        advice = _WAYS_FORWARD.get(memory.state, "See `memory-ledger explain {id}`.")
        output.say(
            (f"Stored as {memory.state}, not active.", "bold yellow"),
            f"{causes} {advice.format(id=memory.id)}",
            aside=True,
        )


def show_all(
    memories: Iterable[Memory], as_json: bool, *, explained: bool = False, what: str = "memories"
) -> None:
    if as_json:
        output.print_json_array(memories)
        return
    is_empty = True
    for memory in memories:
        show(memory, explained=explained)
        is_empty = False
    if is_empty:
        show_none(what)


def show_none(what: str = "memories") -> None:
    output.say(f"No {what} found. Each user has their own: choose one with --user.", aside=True)


def show(memory: Memory, *, score: float | None = None, explained: bool = False) -> None:
    output.say(*heading(memory), ("" if score is None else f"  score: {score:.3g}", "dim"))
    # The bar keeps a line of a memory from passing for the heading of another.
    for line in memory.text.split("\n"):
        output.paragraph(("  | ", "dim"), line)
    details = {
        "key": memory.key,
        "source": memory.source,
        "observed": output.moment(memory.observed_at),
        "valid from": memory.valid_from and output.moment(memory.valid_from),
        "valid until": memory.valid_until and output.moment(memory.valid_until),
        "expires": memory.expires_at and output.moment(memory.expires_at),
    }
    summary = "  ".join(f"{name}: {value}" for name, value in details.items() if value)
    output.paragraph("  ", (summary, "dim"))
    if explained or memory.state is not State.ACTIVE:
        for reason in memory.reasons:
            output.paragraph(("  - ", "dim"), (because(reason), "dim"))
