from collections.abc import Callable

Reranker = Callable[[str, list[str]], list[float]]


def load_reranker(value: object) -> Reranker | None:
    return None
