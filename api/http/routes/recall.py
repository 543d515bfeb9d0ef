"""Search, and the context for a prompt."""

from datetime import datetime
from typing import Any

from memory_ledger import Context, Hit, Kind, Trust

from ..operation import Call, InTransaction, Routes, arguments

routes = Routes("Recall")


class SearchRequest(InTransaction, kw_only=True):
    """`query` may be a list of phrasings, the user's own words first."""

    query: str | list[str]
    limit: int = 10
    where: dict[str, Any] | None = None
    kind: Kind | None = None
    since: datetime | None = None
    until: datetime | None = None
    min_trust: Trust | None = None
    same_agent: bool = False
    same_session: bool = False
    min_relevance: float | None = None
    half_life_days: float | None = None
    diversity: float = 0.0
    rerank: bool = True


class ContextRequest(InTransaction, kw_only=True):
    """`budget` is in tokens: about one for every four letters, and 1.5 for a Chinese character."""

    query: str | list[str]
    budget: int = 2000
    untrusted: bool = False


@routes.read("POST /v1/memories/search", query="where do I live")
def search(call: Call, body: SearchRequest) -> list[Hit]:
    """Search the current memories, best match first."""
    return call.verbs(body).search(**arguments(body))


@routes.read("POST /v1/memories/context", query="Suggest a dessert", budget=1000)
def context(call: Call, body: ContextRequest) -> Context:
    """Get a block of text for a prompt: standing facts, what changed, and search hits."""
    return call.verbs(body).context(**arguments(body))
