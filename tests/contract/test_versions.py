"""Versions under a key, the two time axes, and expiry."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

from .reads import EVERY_PATH, found, paths_serving, texts

DAY = timedelta(days=1)


def test_new_employer_is_current_and_the_old_one_stays_in_the_past(ledger, alice, clock):
    old = alice.remember("Employer is Acme", key="employer", source="user")
    size, between = ledger.size, clock.advance(days=1)
    clock.advance(days=1)
    alice.remember("Employer is Birch", key="employer", source="user")
    assert found(alice, "employer") == [alice.lookup("employer").text] == ["Employer is Birch"]
    for past in ({"valid_at": between}, {"known_at": between}, {"known_at": size}):
        assert alice.lookup("employer", **past).id == old.id
    assert alice.lookup("employer", known_at=size - 1) is None
    assert [m.state for m in alice.history("employer")] == ["superseded", "active"]
    assert "get" not in paths_serving(alice, old)


def test_late_news_separates_the_two_time_axes(alice, clock):
    start = clock.now
    alice.remember("Oslo", key="city", source="user")
    clock.advance(days=10)
    alice.remember("Lima", key="city", source="user", valid_from=start + 5 * DAY)
    assert alice.lookup("city", valid_at=start + 4 * DAY).text == "Oslo"
    assert alice.lookup("city", valid_at=start + 6 * DAY).text == "Lima"
    assert alice.lookup("city", valid_at=start + 6 * DAY, known_at=start + 7 * DAY).text == "Oslo"


def test_future_version_takes_over_only_when_it_begins(alice, clock):
    alice.remember("Home Oslo", key="city", source="user")
    alice.remember("Home Lima", key="city", source="user", valid_from=clock.now + DAY)
    assert found(alice, "home") == [alice.lookup("city").text] == ["Home Oslo"]
    assert alice.lookup("city", valid_at=clock.now + DAY).text == "Home Lima"
    clock.advance(days=1)
    assert found(alice, "home") == [alice.lookup("city").text] == ["Home Lima"]


def test_validity_ends_at_valid_until(alice, clock):
    memory = alice.remember("On leave", key="status", valid_until=clock.now + DAY)
    clock.advance(days=1)
    assert alice.lookup("status") is None
    assert not found(alice, "leave")
    assert alice.lookup("status", valid_at=memory.observed_at).id == memory.id


@pytest.mark.parametrize("key", [None, "drink"])
def test_repeat_returns_the_original_unless_it_adds_something(alice, clock, key):
    first = alice.remember("Likes tea", key=key, expires_at=clock.now + DAY)
    assert alice.remember("Likes tea", key=key, expires_at=clock.now + DAY).id == first.id
    ids = {first.id}
    for more in ({}, {"source": "user"}, {"source": "user", "subjects": ["bob"]}):
        ids.add(alice.remember("Likes tea", key=key, **more).id)
    assert len(ids) == 4


def test_returning_to_an_old_value_is_a_new_version(alice):
    for city in ("Oslo", "Lima", "Oslo"):
        alice.remember(city, key="city")
    assert texts(alice.history("city")) == ["Oslo", "Lima", "Oslo"]


def test_events_are_never_merged(alice):
    assert alice.record("yes", source="user").id != alice.record("yes", source="user").id


def test_unrelated_facts_both_stay_active(alice):
    alice.remember("Works as an engineer")
    alice.remember("Works as a football coach")
    assert len(list(alice.memories())) == 2


def test_lower_trust_does_not_replace(alice):
    alice.remember("Oslo", key="city", source="user")
    assert alice.remember("Lima", key="city", source="external:web").state == "candidate"
    assert alice.lookup("city").text == "Oslo"
    assert not found(alice, "Lima")


def test_successor_may_derive_from_its_predecessor(alice):
    old = alice.remember("Likes tea", key="drink")
    new = alice.remember("Likes green tea", key="drink", derived_from=[old.id])
    assert alice.get(new.id).state == "active"


def test_expiry_needs_no_sweep_and_reaches_old_snapshots_and_children(alice, clock):
    memory = alice.remember("Door code", key="door", expires_at=clock.now + timedelta(minutes=5))
    child = alice.remember("Can enter", key="entry", derived_from=[memory.id])
    tx = alice.transaction()
    assert paths_serving(tx, memory) == paths_serving(alice, child) == EVERY_PATH
    clock.advance(minutes=5)
    for reader in (alice, tx):
        assert not paths_serving(reader, memory) | paths_serving(reader, child)
    assert alice.remember("Door code", key="door").state == "active"


@pytest.mark.parametrize("hours", [-11, 0, 5.75])
def test_the_same_instant_comes_back_from_any_zone(alice, open_ledger, hours):
    instant = datetime(2025, 7, 25, 2, 0, 0, 123456, tzinfo=UTC)
    local = instant.astimezone(timezone(timedelta(hours=hours)))
    id = alice.record("Landed", source="user", observed_at=local).id
    assert open_ledger().session("alice").get(id).observed_at == instant
