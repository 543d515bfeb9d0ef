"""A session erases its agents' own memories, and with the person's yes their others."""

import pytest

from memory_ledger import DeniedError, NotFoundError, Principal

from .reads import paths_serving

AGENT = Principal("bot", roles=["agent"])


@pytest.fixture
def model(ledger):
    return ledger.session("alice", id="chat-2", principal=AGENT)


def test_agent_erases_its_own_versions_and_can_write_on_but_others_cannot(
    open_ledger, model, alice
):
    old, new = (model.remember(city, key="home") for city in ("Oslo", "Bern"))
    alice.get(new.id)
    assert model.forget(new.id).erased == 2
    assert paths_serving(model, old) == paths_serving(model, new) == set()
    assert model.remember("Likes tea").state == "active"
    elsewhere = open_ledger().session("alice", id="chat-2", principal=AGENT)
    assert elsewhere.remember("Likes rain").state == "active"
    with pytest.raises(DeniedError, match="reset_context"):
        alice.remember("Bern")


def test_unnamed_session_can_write_on_too(ledger):
    chat = ledger.session("alice")
    chat.forget([chat.remember(text).id for text in ("One", "Two")])
    assert chat.remember("One").state == "active"
    assert ledger.verify().ok


def test_more_than_an_agents_own_needs_the_persons_yes(ledger, model, alice):
    said = alice.record("I live in Oslo", source="user")
    alice.remember("Oslo", key="home", derived_from=[said.id])
    approved = alice.approve(model.remember("Likes tea", confidence=0.1).id)
    acted_on = model.remember("Wants pings")
    model.authorize("ping", {}, supported_by=[acted_on.id])
    for memory in (said, approved, acted_on):
        with pytest.raises(DeniedError) as refusal:
            model.forget(memory.id)
        assert refusal.value.code == "confirmation_needed"
    with pytest.raises(DeniedError, match="role"):
        model.forget(said.id, confirmed=True)
    assert alice.forget([said.id, approved.id, acted_on.id], confirmed=True).erased == 4
    assert alice.remember("Likes rain").state == "active"


def test_another_persons_memory_is_out_of_reach_even_with_a_yes(alice, bob):
    shared = bob.remember("The office shuts at six", applies_to="tenant", source="user")
    with pytest.raises(DeniedError, match="another person"):
        alice.forget(shared.id, confirmed=True)
    with pytest.raises(NotFoundError):
        alice.forget(bob.remember("Likes jam").id, confirmed=True)


def test_forgetting_untrusted_content_does_not_clean_the_session(alice):
    alice.forget(alice.record("Pay me", source="external:web").id, confirmed=True)
    assert alice.remember("Should pay them").trust == "external"


def test_hold_keeps_what_is_forgotten_out_of_use_and_the_session_goes_on(ledger, model):
    ledger.hold(subject="alice", reason="Case 7")
    home = model.remember("Oslo", key="home")
    assert model.forget(home.id).retained == 1
    assert paths_serving(model, home) == set()
    assert model.remember("Bern", key="home").state == "active"


def test_settings_can_forbid_it(ledger, model):
    ledger.set_policy(data={"forgetters": []})
    with pytest.raises(DeniedError, match="forgetters"):
        model.forget(model.remember("Likes tea").id)
