"""What a source is worth, and who may read a memory."""

from collections.abc import Collection

from ..model import Trust
from ..principal import Principal
from .record import Content


def trust_of_source(source: str, trusted_tools: Collection[str]) -> Trust:
    family, _, name = source.partition(":")
    if family == "tool" and name not in trusted_tools:
        return Trust.EXTERNAL
    return Trust(family)


def may_read(principal: Principal, content: Content) -> bool:
    return content.sensitivity.rank <= principal.clearance.rank and not any(
        map(principal.roles.isdisjoint, content.readers)
    )
