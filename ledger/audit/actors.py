from collections.abc import Iterable

from ..state.view import View


def names_of(view: View, ids: Iterable[str]) -> dict[str, str]:
    return {}
