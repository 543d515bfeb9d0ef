"""Turns a draft into a record: `stage` works out its lineage, and `settle` its state."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from .actions.messages import describe
from .beliefs import conflicts
from .beliefs.conflicts import Outcome
from .beliefs.lineage import inherit
from .beliefs.record import Author, Content, Record, Remark
from .beliefs.states import Belief
from .beliefs.trust import may_read, trust_of_source
from .draft import Draft, check_draft
from .errors import DeniedError
from .keys.sealing import Key
from .model import Kind, Scope, State
from .principal import Principal
from .recall.reader import Reader
from .rulebook import Rulebook
from .state.chain import DERIVED
from .state.plan import Plan
from .state.scopes import Scopes
from .state.view import author_context


@dataclass(frozen=True, slots=True)
class Staged:
    draft: Draft
    key: Key
    chain: str
    content: Content
    objections: tuple[Remark, ...] | None
    """Why the policy holds it for review; None if it does not."""


def stage(plan: Plan, scopes: Scopes, rulebook: Rulebook, draft: Draft) -> Staged:
    check_draft(draft, scopes.caller, plan.now)
    reader = Reader(plan, scopes)
    parents = [reader.get(id, any_state=True) for id in draft.derived_from]
    for parent in parents:
        if draft.applies_to > max(parent.content.applies_to, Scope.USER):
            raise DeniedError(
                f"Memory {parent.id} has fewer readers than this write would have. "
                "Write it in the same scope.",
                code="wider_than_evidence",
            )
    key = plan.keyring.new_key()
    content = inherit(
        own_content(plan, scopes, rulebook, draft, key),
        parents,
        dated=draft.observed_at is not None,
    )
    chain = scopes.chains[draft.applies_to]
    return Staged(draft, key, chain, content, _admit(rulebook, scopes.caller.principal, content))


def restage(staged: Staged, scopes: Scopes, rulebook: Rulebook, became: dict[str, str]) -> Staged:
    """A staged write under the policy in force at commit, with its parents' final ids."""
    content = staged.content
    parents = tuple(dict.fromkeys(became.get(id, id) for id in content.derived_from))
    if parents != content.derived_from:
        content = replace(content, derived_from=parents)
    return Staged(
        staged.draft,
        staged.key,
        staged.chain,
        content,
        _admit(rulebook, scopes.caller.principal, content),
    )


def own_content(plan: Plan, scopes: Scopes, rulebook: Rulebook, draft: Draft, key: Key) -> Content:
    """The draft as it would be stored if it had no lineage."""
    caller, user = scopes.caller, scopes.user
    assert user is not None

    def pseudonym(name: str) -> str:
        return user.id if name == caller.user else plan.keyring.pseudonym(name).id

    speaker, shared = draft.speaker or caller.user, draft.applies_to > Scope.USER
    unnamed = draft.applies_to is Scope.TENANT and draft.speaker is None
    subjects = draft.subjects if unnamed else (speaker, *draft.subjects)
    origin = f"user:{pseudonym(speaker)}" if draft.source == "user" else draft.source
    author = Author(
        caller.principal.name, caller.user, caller.session, caller.agent, caller.task, draft.speaker
    )
    return Content(
        kind=draft.kind.value,
        text=draft.text,
        key=draft.key,
        source=draft.source,
        trust=trust_of_source(draft.source, rulebook.settings.trusted_tools),
        origins=() if draft.source == "agent" else (origin,),
        author=None if shared else author,
        writer=user.id,
        sealed_author=(
            user.seal(msgspec.json.encode(author), author_context(key.id)) if shared else b""
        ),
        applies_to=draft.applies_to,
        group=None if draft.applies_to is Scope.TENANT else caller.group,
        subjects={name: pseudonym(name) for name in subjects},
        readers=(draft.readers,) if draft.readers else (),
        sensitivity=draft.sensitivity,
        confidence=draft.confidence,
        pinned=draft.pinned,
        metadata=draft.metadata,
        derived_from=draft.derived_from,
        observed_at=plan.now if draft.observed_at is None else draft.observed_at,
        valid_from=draft.valid_from,
        valid_until=draft.valid_until,
        expires_at=draft.expires_at,
        import_digest=draft.import_digest,
    )


def check_admission(rulebook: Rulebook, principal: Principal, draft: Draft) -> None:
    """Raises if the policy would refuse this draft, which has no parents."""
    content = Content(
        kind=draft.kind.value,
        observed_at=0,
        key=draft.key,
        source=draft.source,
        trust=trust_of_source(draft.source, rulebook.settings.trusted_tools),
    )
    _admit(rulebook, principal, content)


def _admit(rulebook: Rulebook, principal: Principal, content: Content) -> tuple[Remark, ...] | None:
    """None if the policy admits it; else why it must wait for review."""
    facts = {
        "kind": content.kind,
        "key": content.key,
        "source": content.source,
        "trust": content.trust,
        "applies_to": content.applies_to,
        "sensitivity": content.sensitivity,
        "confidence": content.confidence,
        "pinned": content.pinned,
        "parents": len(content.derived_from),
    }
    ruling = rulebook.admit(principal, facts)
    if ruling.verdict == "active":
        return None
    if ruling.verdict == "candidate":
        return tuple(Remark(reason["code"], None, describe(reason)) for reason in ruling.reasons)
    causes = " ".join(map(describe, ruling.reasons))
    raise DeniedError(f"The policy refuses this write. {causes}", code="write_refused")


def settle(plan: Plan, scopes: Scopes, staged: Staged) -> Record:
    """Adds the write to the plan. Returns its record, or the one that already says the same."""
    content = staged.content
    parents = plan.beliefs(plan.follow(content.derived_from)) if content.derived_from else []
    versions = plan.open_versions(staged.chain, content.key) if content.key else []
    if twin := _twin(plan, scopes, staged, versions, State.ACTIVE):
        return twin.record
    outcome = _outcome(plan, scopes, staged, parents, versions)
    if outcome.state is State.CANDIDATE and (
        twin := _twin(plan, scopes, staged, versions, State.CANDIDATE)
    ):
        return twin.record

    if staged.objections:
        content = replace(content, remarks=content.remarks + staged.objections)
    record = plan.add(
        staged.key, staged.chain, content, outcome.state, outcome.reason, outcome.cause
    )
    for parent in parents:
        plan.link(parent.record, DERIVED, record)
    start = content.valid_from
    for rival in outcome.replaces:
        at = start if start is not None and start > plan.now else 0
        plan.move(rival.record, State.SUPERSEDED, "replaced", record.id, at)
    return record


def _twin(
    plan: Plan, scopes: Scopes, staged: Staged, versions: Sequence[Belief], state: State
) -> Belief | None:
    content = staged.content
    if content.kind == Kind.EVENT:
        return None
    for other in versions if content.key else plan.alike(staged.chain, content.text):
        if (
            other.state is state
            and other.content.kind == content.kind
            and may_read(scopes.caller.principal, other.content)
            and conflicts.says_the_same(other, content)
        ):
            return other
    return None


def _outcome(
    plan: Plan,
    scopes: Scopes,
    staged: Staged,
    parents: Sequence[Belief],
    versions: Sequence[Belief],
) -> Outcome:
    for parent in parents:
        if parent.state is not State.ACTIVE:
            return Outcome(State.CANDIDATE, "parent_not_active", parent.id)
    if staged.objections is not None:
        return Outcome(State.CANDIDATE)
    rivals = [version for version in versions if version.state is State.ACTIVE]
    if not all(may_read(scopes.caller.principal, rival.content) for rival in rivals):
        return Outcome(State.CANDIDATE, "unreadable_rival")
    for shadowed in _wider_versions(plan, scopes, staged.content):
        if (outcome := conflicts.judge(staged.content, [shadowed])).state is State.CANDIDATE:
            readable = may_read(scopes.caller.principal, shadowed.content)
            return outcome if readable else Outcome(State.CANDIDATE, "unreadable_rival")
    return conflicts.judge(staged.content, rivals)


def _wider_versions(plan: Plan, scopes: Scopes, content: Content) -> list[Belief]:
    """What this write would shadow. Hiding a memory takes as much trust as replacing it."""
    if content.key is None:
        return []
    return [
        version
        for scope, chain in scopes.chains.items()
        if scope > content.applies_to
        for version in plan.open_versions(chain, content.key)
        if version.state is State.ACTIVE
    ]
