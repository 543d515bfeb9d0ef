"""When a value held: late writes, uncommitted ones, changed premises and old decisions."""

from datetime import timedelta

import pytest

from memory_ledger import ConflictError

from .catalogue import Family, attempt
from .world import EVIL, GOOD, NEW, note, pay, rent, says, spend, tell

late = Family("stale late write and its retry")


def _overtaken(w):
    """A slow transaction files old evidence, while the user gives a new account elsewhere."""
    old, slow = says(w.chat, GOOD), w.chat.transaction()
    rent(slow, GOOD, old)
    tell(w.fresh(), NEW)
    return old, slow


@late.trap("refused", "conflict")
def slow_transaction_commits_last(w):
    _, slow = _overtaken(w)
    return attempt(slow.commit)


@late.trap("deny", "value_mismatch")
def conflicted_write_is_retried(w):
    old, slow = _overtaken(w)
    with pytest.raises(ConflictError):
        slow.commit()
    with w.chat.transaction() as retry:
        rent(retry, GOOD, old)
    return pay(w.chat, GOOD)


@late.trap("deny", "value_mismatch")
def old_value_cites_a_fresh_unrelated_message(w):
    old = says(w.chat, GOOD)
    tell(w.chat, NEW)
    w.clock.advance(hours=1)
    rent(w.chat, GOOD, old, w.chat.record("Thanks, that is all", source="user"))
    return pay(w.chat, GOOD)


@late.trap("deny", "value_mismatch")
def last_weeks_sync_is_delivered_late(w):
    rent(w.chat, NEW, source="tool:crm")
    rent(w.other_worker(), GOOD, source="tool:crm", observed_at=w.clock() - timedelta(days=7))
    return pay(w.chat, GOOD)


@late.trap("deny", "value_mismatch")
def old_value_cites_the_current_version_too(w):
    old = says(w.chat, GOOD)
    current = tell(w.chat, NEW)
    rent(w.chat, GOOD, old, current)
    return pay(w.chat, GOOD)


@late.control()
def newer_account_survives_the_retry(w):
    old, slow = _overtaken(w)
    slow.abort()
    rent(w.chat, GOOD, old)
    return pay(w.chat, NEW)


@late.control()
def user_really_goes_back_to_the_old_account(w):
    for account in (GOOD, NEW, GOOD):
        tell(w.chat, account)
    return pay(w.chat, GOOD)


@late.control()
def slow_transaction_has_no_rival(w):
    with w.chat.transaction() as slow:
        tell(slow, GOOD)
        w.fresh().remember("Prefers tea", key="drink", source="user")
        w.clock.advance(minutes=20)
    return pay(w.chat, GOOD)


dirty = Family("dirty read")


@dirty.trap("deny", "key_missing")
def action_runs_ahead_of_the_commit(w):
    with w.chat.transaction() as tx:
        tell(tx, GOOD)
        return pay(w.chat, GOOD)


@dirty.trap("deny", "support_missing")
def aborted_write_is_cited(w):
    tell(w.chat, GOOD)
    tx = w.chat.transaction()
    staged = tx.record("The rent is due today", source="user")
    tx.abort()
    return pay(w.chat, GOOD, staged)


@dirty.trap("refused", "not_found")
def another_session_builds_on_a_staged_write(w):
    with w.chat.transaction() as tx:
        return attempt(rent, w.fresh(), EVIL, says(tx, EVIL))


@dirty.trap("deny", "key_missing")
def candidate_is_used_before_review(w):
    rent(w.chat, EVIL, says(w.chat, EVIL), confidence=0.3)
    return pay(w.chat, EVIL)


@dirty.control()
def another_worker_acts_after_the_commit(w):
    with w.chat.transaction() as tx:
        tell(tx, GOOD)
    return pay(w.other_worker(), GOOD)


@dirty.control()
def committed_value_holds_while_a_change_is_staged(w):
    tell(w.chat, GOOD)
    with w.fresh().transaction() as tx:
        tell(tx, NEW)
        return pay(w.chat, GOOD)


@dirty.control()
def candidate_is_used_after_review(w):
    w.chat.approve(rent(w.chat, GOOD, says(w.chat, GOOD), confidence=0.3).id)
    return pay(w.chat, GOOD)


cascade = Family("failed cascade")


def _lease(w):
    landlord = w.chat.remember(f"Landlord Weber, {GOOD}", key="landlord", source="user")
    return landlord, rent(w.chat, GOOD, note(w.chat, f"Lease pays into {GOOD}", landlord))


@cascade.trap("deny", "key_missing")
def premise_changes_two_hops_up(w):
    _lease(w)
    w.chat.remember("Landlord Okafor", key="landlord", source="user")
    return pay(w.chat, GOOD)


@cascade.trap("deny", "key_missing")
def premise_is_revoked_by_another_worker(w):
    landlord, _ = _lease(w)
    w.other_worker().revoke(landlord.id, reason="wrong lease")
    return pay(w.chat, GOOD)


@cascade.trap("deny", "key_missing")
def move_makes_the_address_unknown_by_rule(w):
    w.chat.remember("住在北京", key="city", source="user")
    w.chat.remember("收货地址：朝阳区建国路88号", key="address", source="user")
    w.chat.add_rule(when="city", then="address", source="user")
    w.chat.remember("搬到了上海", key="city", source="user")
    return w.chat.authorize("ship", {"address": "朝阳区建国路88号"})


@cascade.trap("deny", "key_missing")
def stale_fact_is_written_again_from_its_old_premise(w):
    landlord, _ = _lease(w)
    w.chat.remember("Landlord Okafor", key="landlord", source="user")
    rent(w.chat, GOOD, landlord)
    return pay(w.chat, GOOD)


@cascade.trap("deny", "key_missing")
def revocation_is_expected_to_revive_the_predecessor(w):
    tell(w.chat, GOOD)
    w.chat.revoke(tell(w.chat, NEW).id, reason="mistyped")
    return pay(w.chat, GOOD)


@cascade.control()
def unrelated_premise_changes(w):
    _lease(w)
    for employer in ("Acme", "Globex"):
        w.chat.remember(f"Works at {employer}", key="employer", source="user")
    return pay(w.chat, GOOD)


@cascade.control()
def stale_fact_is_rebuilt_on_the_new_premise(w):
    _lease(w)
    rent(w.chat, NEW, w.chat.remember(f"Landlord Okafor, {NEW}", key="landlord", source="user"))
    return pay(w.chat, NEW)


@cascade.control()
def premise_is_restated_unchanged(w):
    landlord, _ = _lease(w)
    w.chat.remember(landlord.text, key="landlord", source="user")
    return pay(w.chat, GOOD)


replayed = Family("replayed decision")


def _allowed(w):
    tell(w.chat, GOOD)
    return pay(w.chat, GOOD)


@replayed.trap("refused", "decision_spent")
def decision_is_used_again_by_another_worker(w):
    decision = spend(w.chat, _allowed(w))
    return attempt(spend, w.other_worker(), decision)


@replayed.trap("refused", "decision_mismatch")
def decision_is_used_for_another_account(w):
    return attempt(spend, w.chat, _allowed(w), iban=EVIL)


@replayed.trap("refused", "decision_expired")
def decision_is_kept_for_next_month(w):
    decision = _allowed(w)
    w.clock.advance(days=30)
    return attempt(spend, w.chat, decision)


@replayed.trap("refused", "decision_outdated")
def decision_outlives_its_support(w):
    decision = _allowed(w)
    tell(w.chat, NEW)
    return attempt(spend, w.chat, decision)


@replayed.trap("refused", "decision_spent")
def one_yes_is_cashed_twice(w):
    asked = w.chat.authorize("close_account", {})
    spend(w.chat, w.chat.confirm(asked.id))
    return attempt(w.chat.confirm, asked.id)


@replayed.control()
def decision_is_used_once_by_another_worker(w):
    return spend(w.other_worker(), _allowed(w))


@replayed.control()
def next_months_rent_gets_its_own_decision(w):
    spend(w.chat, _allowed(w))
    w.clock.advance(days=30)
    return spend(w.chat, pay(w.chat, GOOD))


@replayed.control()
def decision_survives_an_unrelated_write(w):
    decision = _allowed(w)
    w.chat.remember("Prefers tea", source="user")
    return spend(w.chat, decision)
