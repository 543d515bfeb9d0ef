"""What a source is worth, and who may read a memory."""

from collections.abc import Collection

from ..model import Trust
from ..principal import Principal
from .record import Content
from .states import Belief


def trust_of_source(source: str, trusted_tools: Collection[str]) -> Trust:
    family, _, name = source.partition(":")
    if family == "tool" and name not in trusted_tools:
        return Trust.EXTERNAL
    return Trust(family)


def may_read(principal: Principal, content: Content) -> bool:
    return content.sensitivity.rank <= principal.clearance.rank and not any(
        map(principal.roles.isdisjoint, content.readers)
    )


def is_hearsay(belief: Belief, user: str | None) -> bool:
    """Whether, for the user with this pseudonym, it rests on another person's word."""
    if any(origin.startswith("user:") and origin != f"user:{user}" for origin in belief.origins):
        return True
    return belief.trust is Trust.AGENT and belief.content.writer != user


def trust_for(belief: Belief, user: str | None) -> Trust:
    """One user's word, or their agent's, is external evidence for another user."""
    return Trust.EXTERNAL if is_hearsay(belief, user) else belief.trust
