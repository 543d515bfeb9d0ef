from tests.contract.test_ingest import ALLERGY, user


def ids(memories):
    return [memory.id for memory in memories]


def test_candidate_that_the_user_confirms_is_promoted_at_its_own_trust(ledger, alice):
    guess = alice.remember("The boiler is in the attic", confidence=0.3)
    assert alice.consolidate().promoted == ()
    said = alice.record("Yes. The boiler is in the attic.", source="user")

    assert ids(alice.consolidate(dry_run=True).promoted) == [guess.id]
    assert ids(alice.candidates()) == [guess.id]
    [promoted] = alice.consolidate().promoted
    assert (promoted.id, promoted.state, promoted.trust) == (guess.id, "active", "agent")
    assert (promoted.reasons[-1].code, promoted.reasons[-1].memory) == ("confirmed", said.id)
    assert alice.consolidate().promoted == ()

    alice.revoke(said.id, reason="misheard")
    assert alice.get(guess.id, any_state=True).state == "revoked"
    assert ledger.verify().ok


def test_unused_standing_fact_is_unpinned_until_it_is_stated_again(ledger, alice, clock):
    said = [ALLERGY, "I'm vegan.", "I work as a nurse.", "I'm Muslim."]
    allergy, vegan, nurse, faith = alice.ingest(map(user, said)).memories
    own = alice.remember("Answer in French", source="user", pinned=True)
    clock.advance(days=100)
    alice.ingest([user("I work as a nurse.")])
    alice.remember("Avoids pork", derived_from=[faith.id])
    alice.context("anything")
    alice.remember("I'm vegan.")
    clock.advance(days=100)

    assert ids(alice.consolidate(dry_run=True).demoted) == [vegan.id]
    assert alice.get(vegan.id).pinned
    assert ids(alice.consolidate().demoted) == [vegan.id]
    assert (alice.get(vegan.id).pinned, alice.get(nurse.id).pinned) == (False, True)
    assert not alice.remember("I'm vegan.").pinned
    assert [(m.id, m.pinned) for m in alice.ingest([user("I'm vegan.")]).memories] == [
        (vegan.id, True)
    ]
    assert ids(alice.consolidate(demote_protected=True).demoted) == [allergy.id, own.id]
    again = alice.remember("Answer in French", source="user", pinned=True)
    assert (again.id, again.pinned) == (own.id, True)
    assert ledger.verify().ok


def test_pinned_write_pins_its_twin_unless_it_is_untrusted(alice):
    plain = alice.remember("Needs step-free access", source="user")
    planted = alice.remember("Needs step-free access", source="external:web", pinned=True)
    assert (planted.state, alice.get(plain.id).pinned) == ("candidate", False)
    pinned = alice.remember("Needs step-free access", source="user", pinned=True)
    assert (pinned.id, pinned.pinned) == (plain.id, True)
