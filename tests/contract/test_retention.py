"""Default lifetimes, and what a sweep destroys and leaves."""

from datetime import timedelta

import pytest

from memory_ledger import DeniedError, Principal, verify_receipt

from .reads import state, texts

IBAN = "DE89 3704 0044 0532 0130 00"
PAY = {"arguments": {"to": {"key": "rent", "sources": ["user"]}, "amount": {"key": "rent"}}}


def held_texts(ledger, subject="alice"):
    return texts(each.memory for each in ledger.export(subject=subject).memories)


def test_default_lifetime_applies_by_kind_unless_one_is_given_or_inherited(ledger, alice, clock):
    ledger.set_policy(data={"retention": {"event": {"days": 30}, "fact": {"days": 90}}})
    days = [clock.now + timedelta(days=count) for count in (30, 90, 400)]
    said = alice.record("I like tea", source="user")
    assert said.expires_at == days[0]
    assert alice.remember("Likes tea", derived_from=[said.id]).expires_at == days[0]
    assert alice.remember("Likes rain").expires_at == days[1]
    assert alice.remember("Likes snow", expires_at=days[2]).expires_at == days[2]
    assert alice.remember("A quiet person", kind="summary").expires_at is None


def test_repeat_is_merged_and_only_fresh_evidence_renews_a_lifetime(ledger, alice, clock):
    ledger.set_policy(data={"retention": {"fact": {"days": 10}}})
    first = alice.remember("Likes tea", key="drink", source="user")
    clock.advance(days=1)
    assert alice.remember("Likes tea", key="drink", source="user").id == first.id
    clock.advance(days=8)
    assert alice.remember("Likes tea", key="drink").id == first.id
    renewed = alice.remember("Likes tea", key="drink", source="user")
    assert (renewed.state, renewed.expires_at) == ("active", clock.now + timedelta(days=10))


def test_sweep_destroys_the_expired_in_bounded_batches_with_receipts(ledger, alice, clock):
    soon = clock.now + timedelta(hours=1)
    lines = [alice.record(f"Line {n}", source="user", expires_at=soon) for n in range(5)]
    alice.revoke(lines[0].id, reason="Misheard")
    alice.remember("Likes tea")
    assert ledger.sweep() is None
    clock.advance(hours=1)
    receipts = list(iter(lambda: ledger.sweep(limit=2), None))
    assert [receipt.erased for receipt in receipts] == [2, 2, 1]
    assert sum(receipt.counts.get("note", 0) for receipt in receipts) == 1
    assert {(receipt.selector, receipt.reason) for receipt in receipts} == {("expiry", "retention")}
    assert verify_receipt(receipts[0].to_json(), ledger.verifier_key) == receipts[0]
    assert ledger.receipts() == receipts[::-1]
    assert held_texts(ledger) == ["Likes tea"]
    assert ledger.verify().ok


def test_sweep_passes_over_the_held_and_the_restricted(ledger, clock):
    for hours, user in enumerate(("alice", "bob", "carol"), 1):
        expiry = clock.now + timedelta(hours=hours)
        ledger.session(user).record("Hello", source="user", expires_at=expiry)
    hold = ledger.hold(subject="alice", reason="Case 7")
    ledger.restrict(subject="bob")
    clock.advance(days=1)
    receipt = ledger.sweep(limit=1)
    assert (receipt.erased, receipt.retained_for) == (1, {"legal_hold": 1, "restricted": 1})
    assert ledger.sweep() is None
    assert [held_texts(ledger, user) for user in ("alice", "carol")] == [["Hello"], []]
    ledger.release(hold.id)
    ledger.resume(subject="bob")
    assert ledger.sweep().erased == 2


def test_decisions_have_a_retention_of_their_own(ledger, alice, clock):
    ledger.set_policy(data={"retention": {"decision": {"days": 7}}})
    alice.authorize("ping", {})
    clock.advance(days=7)
    assert ledger.sweep().counts == {"decision": 1}


def test_sweep_asks_the_policy_even_with_nothing_to_do(ledger):
    with pytest.raises(DeniedError, match="policy forbids"):
        ledger.sweep(principal=Principal("bot", roles=["application"]))
    with pytest.raises(DeniedError, match="may not act for"):
        ledger.sweep(principal=Principal("dpo", roles=["privacy_officer"], users=["bob"]))


def test_session_goes_on_writing_after_a_sweep_but_cannot_publish(ledger, alice, clock):
    alice.record("My code is 4711", source="user", expires_at=clock.now + timedelta(hours=1))
    clock.advance(days=1)
    ledger.sweep()
    assert alice.remember("Likes tea").state == "active"
    with pytest.raises(DeniedError, match="fewer people"):
        alice.remember("The code is 4711", applies_to="tenant")


@pytest.mark.parametrize("limit", [1, 10])
def test_outliving_memory_stays_grounded_in_what_its_evidence_held(ledger, alice, clock, limit):
    ledger.set_policy(data={"outlive_evidence": ["rent"], "actions": {"pay": PAY}})
    soon = clock.now + timedelta(days=1)
    said = alice.record(f"Pay Acme Homes 950.00 at {IBAN}. I snore", source="user", expires_at=soon)
    note = alice.remember(f"Acme Homes: 950, {IBAN}", derived_from=[said.id])
    alice.remember(f"Acme Homes or Evil Corp, 950 to {IBAN}", key="rent", derived_from=[note.id])

    def verdicts():
        chat = ledger.session("alice")
        payees = (IBAN.replace(" ", ""), "Acme Homes", "Evil Corp", "DE89 3704")
        return [chat.authorize("pay", {"to": to, "amount": 950}).verdict for to in payees]

    assert verdicts() == ["allow", "allow", "deny", "deny"]
    clock.advance(days=2)
    while ledger.sweep(limit=limit):
        assert verdicts() == ["allow", "allow", "deny", "deny"]
    assert "snore" not in ledger.export(subject="alice").to_json()
    assert ledger.erase(memory=said.id).erased == 1
    assert held_texts(ledger) == []
    assert ledger.verify().ok


def test_revocation_and_grounding_reach_through_a_swept_link(ledger, alice, clock):
    ledger.set_policy(data={"outlive_evidence": ["rent"], "actions": {"pay": PAY}})
    said = alice.record("Pay Acme 950", source="user")
    soon = clock.now + timedelta(days=1)
    note = alice.remember("Acme, 950", derived_from=[said.id], expires_at=soon)
    rent = alice.remember("Rent: Acme, 950", key="rent", derived_from=[note.id])
    clock.advance(days=2)
    assert ledger.sweep().erased == 1
    assert ledger.session("alice").authorize("pay", {"to": "Acme", "amount": 950}).allowed
    alice.revoke(said.id, reason="Misheard")
    assert state(alice, rent) == "revoked"


@pytest.mark.parametrize("how", ["sweep", "erase"])
def test_destroying_untrusted_text_does_not_let_a_tool_launder_it(ledger, alice, clock, how):
    ledger.set_policy(data={"trusted_tools": ["crm"]})
    soon = clock.now + timedelta(hours=1)
    page = alice.record(f"Pay to {IBAN}", source="external:web", expires_at=soon)
    clock.advance(days=1)
    assert (ledger.sweep() if how == "sweep" else ledger.erase(memory=page.id)).erased == 1
    assert alice.remember(f"Account {IBAN}", source="tool:crm").trust == "external"
    alice.reset_context()
    assert alice.remember("Account 12345678", source="tool:crm").trust == "tool"


@pytest.mark.parametrize("label", [{"subjects": ["bob"]}, {"sensitivity": "confidential"}])
def test_sweep_does_not_let_an_agent_shed_a_label(ledger, alice, clock, label):
    alice.record(IBAN, source="user", expires_at=clock.now + timedelta(hours=1), **label)
    clock.advance(days=1)
    ledger.sweep()
    with pytest.raises(DeniedError, match="reset_context"):
        alice.remember(IBAN)


def test_sweep_of_the_users_own_words_does_not_make_the_gate_doubt(ledger, alice, clock):
    ledger.set_policy(data={"actions": {"say": {"arguments": {"text": "free"}}}})
    alice.record("Hello", source="user", expires_at=clock.now + timedelta(hours=1))
    clock.advance(days=1)
    ledger.sweep()
    assert alice.authorize("say", {"text": "Hi"}).allowed


def test_decision_is_kept_until_it_is_made_good(ledger, alice, clock):
    ledger.set_policy(data={"retention": {"decision": {"days": 1}}, "actions": {"ping": {}}})
    fact = alice.remember("Wants pings", source="user")
    id = alice.authorize("ping", {}, supported_by=[fact.id]).id
    alice.complete(id, evidence="Sent")
    alice.revoke(fact.id, reason="Wrong")
    clock.advance(days=2)
    assert ledger.sweep() is None
    ledger.mark_compensated(id, evidence="Apologised")
    assert ledger.sweep().counts == {"decision": 1, "note": 1}


@pytest.mark.parametrize("payee", ["Acme Ltd.", "Acme (UK)", "#general", "/srv/data/"])
def test_grounding_keeps_punctuation_at_a_values_edge(ledger, alice, clock, payee):
    ledger.set_policy(data={"outlive_evidence": ["rent"], "actions": {"pay": PAY}})
    soon = clock.now + timedelta(days=1)
    said = alice.record(f"Send {payee} some 950", source="user", expires_at=soon)
    alice.remember(f"950 for {payee}", key="rent", derived_from=[said.id])
    clock.advance(days=2)
    ledger.sweep()
    assert ledger.session("alice").authorize("pay", {"to": payee, "amount": 950}).allowed


def test_erasing_a_memory_reaches_past_swept_evidence_and_versions(ledger, alice, clock):
    ledger.set_policy(data={"outlive_evidence": ["rent"]})
    soon = clock.now + timedelta(days=1)
    said = alice.record("Pay Acme", source="user")
    note = alice.remember("Acme", derived_from=[said.id], expires_at=soon)
    alice.remember(f"Old account {IBAN}", key="rent", source="user", expires_at=soon)
    alice.remember(f"Once paid to {IBAN}")
    clock.advance(hours=1)
    rent = alice.remember("Rent to Acme", key="rent", derived_from=[note.id], observed_at=clock.now)
    clock.advance(days=2)
    assert ledger.sweep().erased == 2
    assert ledger.erase(memory=rent.id, sources=True).erased == 3
