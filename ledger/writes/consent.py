"""The purposes that a write serves, and whether its subjects still consent to them."""

from typing import Any

from ..beliefs.record import Content
from ..settings import Settings
from ..state.notices import EVERY_PURPOSE, WITHDRAWAL, in_force
from ..state.view import View


def sources_of(content: Content) -> list[str]:
    """Its own, and those of the evidence behind it: a summary rests on what it summarises."""
    behind = ["user" if origin.startswith("user:") else origin for origin in content.origins]
    return list(dict.fromkeys([content.source, *behind]))


def purposes_of(view: View, settings: Settings, content: Content) -> list[dict[str, Any]]:
    """As the `admit` policy is told them."""
    if not settings.purposes:
        return []
    rules = dict.fromkeys(filter(None, map(settings.purpose_of, sources_of(content))))
    withdrawn = {notice.content.text for notice in in_force(view, content.people, WITHDRAWAL)}
    return [
        {
            "purpose": rule.purpose,
            "basis": rule.basis,
            "withdrawn": not withdrawn.isdisjoint((rule.purpose, EVERY_PURPOSE)),
        }
        for rule in rules
    ]
