"""Asks every read path at once, so that none is forgotten."""

from contextlib import suppress

from memory_ledger import NotFoundError

EVERY_PATH = {
    "get",
    "get any state",
    "memories",
    "search",
    "context",
    "lookup",
    "lookup past",
    "history",
}


def texts(memories):
    return [memory.text for memory in memories]


def found(reader, query, **options):
    return [hit.memory.text for hit in reader.search(query, **options)]


def paths_serving(reader, memory):
    """The names of the read paths that give this keyed memory."""
    results = {
        "memories": list(reader.memories(state=None)),
        "search": [hit.memory for hit in reader.search(memory.text)],
        "context": reader.context(memory.text, untrusted=True).memories,
        "lookup": [reader.lookup(memory.key)],
        "lookup past": [
            reader.lookup(memory.key, valid_at=memory.observed_at, known_at=memory.observed_at)
        ],
        "history": reader.history(memory.key),
    }
    with suppress(NotFoundError):
        results["get"] = [reader.get(memory.id)]
    with suppress(NotFoundError):
        results["get any state"] = [reader.get(memory.id, any_state=True)]
    return {path for path, got in results.items() if any(m and m.id == memory.id for m in got)}


def state(reader, memory):
    """The state that the memory has by now."""
    return reader.get(memory.id, any_state=True).state


def codes(memory):
    return {reason.code for reason in memory.reasons}
