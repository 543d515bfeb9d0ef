from datetime import timedelta

import pytest

from memory_ledger import InvalidInputError

from .reads import state


def say(session, **facts):
    for key, text in facts.items():
        session.remember(text, key=key, source="user")


def link(session, *pairs):
    return [session.add_rule(when=when, then=then, source="user") for when, then in pairs]


def known(session):
    return {memory.key: memory.text for memory in session.memories() if memory.key}


def test_change_crosses_hops_and_a_diamond_in_one_commit(ledger, alice):
    say(alice, a="1", b="1", c="1", d="1", e="1", z="1")
    rules = link(alice, "ab", "ac", "bd", "cd", "de", "za")
    size = ledger.size
    say(alice, a="2")
    assert (known(alice), ledger.size) == ({"a": "2", "z": "1"}, size + 1)
    causes = {stale.memory.key: stale.cause.memory for stale in alice.stale()}
    assert (sorted(causes), causes["e"]) == (list("bcde"), rules[4].id)


def test_change_crosses_a_key_that_holds_nothing(alice):
    say(alice, a="1", c="1")
    link(alice, "ab", "bc")
    say(alice, a="2")
    assert known(alice) == {"a": "2"}


def test_rules_and_declared_parents_carry_each_others_changes(alice):
    say(alice, a="1", b="1", d="1")
    alice.remember("1", key="c", derived_from=[alice.lookup("b").id])
    link(alice, "ab", "cd")
    say(alice, a="2")
    assert known(alice) == {"a": "2"}


def test_first_value_repeat_and_dispute_are_no_change(alice):
    link(alice, "ab")
    say(alice, b="1", a="1")
    say(alice, a="1")
    alice.remember("2", key="a", source="external:web")
    assert known(alice) == {"a": "1", "b": "1"}


def test_rule_fires_each_time_until_it_is_revoked(alice):
    [rule] = link(alice, "ab")
    say(alice, a="0")
    for value in "12":
        say(alice, b=value, a=value)
        assert known(alice) == {"a": value}
    alice.revoke(rule.id, reason="wrong")
    say(alice, b="3", a="3")
    assert known(alice) == {"a": "3", "b": "3"}


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_what_the_same_commit_states_is_kept(alice, order):
    say(alice, a="1", b="1")
    link(alice, "ab")
    with alice.transaction() as tx:
        say(tx, **dict.fromkeys(order, "2"))
    assert known(alice) == {"a": "2", "b": "2"}


@pytest.mark.parametrize("text", ["1", "2"])
def test_untrusted_write_in_the_same_commit_does_not_silence_a_rule(alice, text):
    say(alice, a="1", b="1")
    link(alice, "ab")
    with alice.transaction() as tx:
        say(tx, a="2")
        tx.remember(text, key="b", source="external:web")
    assert known(alice) == {"a": "2"}


def test_value_rules_chain_and_their_results_fall_with_them(alice):
    say(alice, employer="Acme", insurer="Aon", clinic="North")
    link(alice, ("employer", "insurer"))
    rule = alice.add_rule(
        when="employer", equals="Borg", then="insurer", becomes="Bupa", source="user"
    )
    alice.add_rule(when="insurer", equals="Bupa", then="clinic", becomes="South", source="user")
    say(alice, employer="Borg")
    assert known(alice) == {"employer": "Borg", "insurer": "Bupa", "clinic": "South"}
    insurer = alice.lookup("insurer")
    assert insurer.trust == "user"
    assert set(insurer.derived_from) == {rule.id, alice.lookup("employer").id}
    alice.revoke(rule.id, reason="wrong")
    assert known(alice) == {"employer": "Borg"}


def test_value_rule_ignores_other_values(alice):
    say(alice, employer="Acme", insurer="Aon")
    alice.add_rule(when="employer", equals="Borg", then="insurer", becomes="Bupa", source="user")
    say(alice, employer="Borgia")
    assert known(alice)["insurer"] == "Aon"


@pytest.mark.parametrize("becomes", [None, "evil"])
@pytest.mark.parametrize("untrusted", ["rule", "trigger"])
def test_untrusted_rule_or_trigger_cannot_unseat_the_users_word(alice, becomes, untrusted):
    sources = {"rule": "user", "trigger": "user", untrusted: "external:web"}
    say(alice, b="1")
    alice.add_rule(when="a", then="b", becomes=becomes, source=sources["rule"])
    for value in "12":
        alice.remember(value, key="a", source=sources["trigger"])
    assert known(alice) == {"a": "2", "b": "1"}


def test_agents_rule_gives_agent_trust_and_only_proposes_against_the_user(alice):
    say(alice, a="1", b="1")
    for then in "bc":
        alice.add_rule(when="a", then=then, becomes="guess")
    say(alice, a="2")
    assert (known(alice), alice.lookup("c").trust) == ({"a": "2", "c": "guess"}, "agent")
    assert [memory.key for memory in alice.candidates()] == ["b"]


def test_rule_is_one_users_own(alice, bob):
    link(alice, "ab")
    say(bob, a="1", b="1")
    say(bob, a="2")
    assert known(bob) == {"a": "2", "b": "1"}


@pytest.mark.parametrize("closing", ["aa", "ba", "ca"])
def test_cycle_is_refused(alice, closing):
    rules = link(alice, "ab", "bc")
    with pytest.raises(InvalidInputError) as refusal:
        link(alice, closing)
    assert (refusal.value.code, list(alice.memories(state=None))) == ("rule_cycle", rules)


def test_two_transactions_cannot_close_a_cycle_between_them(alice):
    tx = alice.transaction()
    link(tx, "ab")
    link(alice, "ba")
    with pytest.raises(InvalidInputError):
        tx.commit()


@pytest.mark.parametrize("becomes", [None, "2"])
def test_future_change_takes_effect_when_it_begins(alice, clock, becomes):
    say(alice, a="1", b="1", c="1")
    last = alice.lookup("c")
    alice.add_rule(when="a", then="b", becomes=becomes, source="user")
    link(alice, "bc")
    alice.remember("2", key="a", source="user", valid_from=clock.now + timedelta(days=2))
    assert [alice.lookup(key).text for key in "abc"] == ["1", "1", "1"]
    clock.advance(days=2)
    assert known(alice) == ({"a": "2", "b": "2"} if becomes else {"a": "2"})
    assert state(alice, last) == "stale"


def test_change_in_one_session_leaves_the_standing_facts(ledger, alice):
    say(alice, a="1", b="1")
    link(alice, "ab")
    for value in "23":
        alice.remember(value, key="a", source="user", applies_to="session")
    assert known(ledger.session("alice")) == {"a": "1", "b": "1"}
