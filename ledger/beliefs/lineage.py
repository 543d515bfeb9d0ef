"""What a new memory inherits from the memories that it came from."""

from collections.abc import Sequence

from msgspec.structs import replace

from ..model import Kind, Trust
from .record import Content, Remark
from .states import Belief
from .values import values


def inherit(content: Content, parents: Sequence[Belief], *, dated: bool) -> Content:
    """`dated` says that the caller gave `observed_at`."""
    trust, remarks = _trust(content, parents)
    if not parents:
        return replace(content, trust=trust, remarks=remarks)
    subjects, readers = dict(content.subjects), set(content.readers)
    for parent in parents:
        subjects.update(parent.content.subjects)
        readers.update(parent.content.readers)
    lineage = [content, *(parent.content for parent in parents)]
    newest = max(parents, key=evidence_order)
    origins = {origin for parent in parents for origin in parent.origins}
    return replace(
        content,
        trust=trust,
        remarks=remarks,
        origins=tuple(sorted(origins.union(content.origins))),
        subjects=subjects,
        readers=tuple(sorted(readers)),
        sensitivity=max(each.sensitivity for each in lineage),
        observed_at=content.observed_at if dated else newest.content.observed_at,
        evidence_index=None if dated else evidence_order(newest)[1],
        valid_from=max((c.valid_from for c in lineage if c.valid_from is not None), default=None),
        valid_until=_earliest([content.valid_until, *(parent.until for parent in parents)]),
        expires_at=_earliest([each.expires_at for each in lineage]),
    )


def evidence_order(belief: Belief) -> tuple[int, int]:
    index = belief.content.evidence_index
    return belief.content.observed_at, belief.record.entry if index is None else index


def _earliest(times: Sequence[int | None]) -> int | None:
    return min((time for time in times if time is not None), default=None)


def _trust(content: Content, parents: Sequence[Belief]) -> tuple[Trust, tuple[Remark, ...]]:
    """An attested memory is worth its source at most; an agent's is worth what it came from."""
    if content.source != "agent":
        unlisted = content.source.startswith("tool:") and content.trust is Trust.EXTERNAL
        limits = [(content.trust, Remark("unlisted_tool" if unlisted else "attested"))]
    elif not parents:
        limits = [(Trust.AGENT, Remark("no_evidence"))]
    elif content.kind == Kind.EVENT:
        limits = [(Trust.AGENT, Remark("agent_event"))]
    else:
        limits = []
        unheld = set(values(content.text))
        for parent in parents:
            if unheld:
                unheld -= values(parent.content.text)
        if unheld:
            limits.append((Trust.AGENT, Remark("value_not_in_parents")))
    limits += [(parent.trust, Remark("derived", parent.id)) for parent in parents]
    trust, remark = min(limits, key=lambda limit: limit[0].rank)
    return trust, (remark,)
