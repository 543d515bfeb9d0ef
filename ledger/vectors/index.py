"""A tenant's embedder, and where its vectors are kept."""

from collections.abc import Callable, Sequence

from ..state.plan import Plan

Embedder = Callable[[list[str]], Sequence[Sequence[float]]]


class Vectors:
    def __init__(self, embedder: object, index: object) -> None:
        pass

    def embed(self, texts: Sequence[str]) -> Sequence[bytes | None]:
        """Called before any lock is taken."""
        return [None] * len(texts)

    def store(self, plan: Plan) -> None:
        """Called in every commit's transaction, after its rows are written."""
