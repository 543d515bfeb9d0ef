"""Lost answers, busy servers, and what is in the way."""

import json
import traceback
from collections import Counter
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from memory_ledger import ConflictError, NotFoundError, Principal, UnavailableError, connect, guard
from memory_ledger.api.client import transport
from tests.client.proxy import DROP, start_proxy

BUSY = (503, {}, b"")
POLICY = {"actions": {"pay": {"arguments": {"iban": {"key": "account"}}, "reversible": True}}}


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The client's pauses, on a clock that only they move."""
    taken = []
    clock = SimpleNamespace(sleep=taken.append, monotonic=lambda: 1 + sum(taken))
    monkeypatch.setattr(transport, "time", clock)
    return taken


def test_nothing_is_doubled_when_every_first_answer_is_lost(remote, proxy):
    paid, undone, chat = [], [], remote.session("alice")
    remote.on_compensation("pay", undone.append)
    proxy.drop_first_attempts = True
    remote.set_policy(data=POLICY)
    said = chat.record("Pay to DE44", source="user")
    with chat.transaction() as tx:
        tx.record("Thanks", source="user")
        tx.remember("DE44", key="account", derived_from=[said.id])
    guard(chat, "pay")(lambda iban: paid.append(iban) or "Booked")("DE44")
    chat.revoke(said.id, reason="fraud")
    assert [m.text for m in chat.memories(state=None)] == [said.text, "Thanks", "DE44", "Booked"]
    assert (paid, len(undone), remote.compensations()) == (["DE44"], 1, [])
    assert remote.erase(subject="alice").erased == 4
    logged = Counter(entry.operation for entry in remote.entries())
    once = ("policy", "authorize", "use", "complete", "revoke", "receipt")
    assert ([logged[each] for each in once], logged["write"]) == ([1] * len(once), 2)
    keys = Counter(headers["Idempotency-Key"] for _, headers in proxy.requests)
    assert {count for key, count in keys.items() if key} == {2}


def test_two_equal_calls_are_two_events(remote):
    chat = remote.session("alice")
    assert chat.record("Yes", source="user").id != chat.record("Yes", source="user").id


def test_lost_api_key_is_reported_with_the_way_to_replace_it(remote, proxy):
    proxy.script = [DROP]
    with pytest.raises(ConflictError, match="revoke"):
        remote.add_principal(Principal("bot", roles=["agent"]))
    assert [each.principal.name for each in remote.principals()] == ["host", "bot"]


def test_pauses_grow_vary_and_end(remote, proxy, pauses):
    proxy.script = [BUSY] * 1000
    with pytest.raises(UnavailableError):
        remote.session("alice").search("tea")
    assert sum(pauses) == pytest.approx(30)
    assert pauses[0] <= 0.05 < 1 <= pauses[8] <= 2
    assert len(set(pauses)) == len(pauses)


def test_retry_after_is_obeyed_or_else_the_call_ends(remote, proxy, pauses):
    proxy.script = [(429, {"Retry-After": "7"}, b"")]
    remote.session("alice").remember("Likes tea")
    assert [int(pause) for pause in pauses] == [7]
    for wait in ("31", "Fri, 01 Jan 2999 00:00:00 GMT"):
        proxy.script = [(429, {"Retry-After": wait}, b"")]
        with pytest.raises(UnavailableError) as caught:
            remote.session("alice").remember("Likes milk")
        assert (len(pauses), caught.value.code) == (1, "bad_reply")


def test_refusal_is_not_retried(remote, proxy):
    with pytest.raises(NotFoundError):
        remote.session("alice").get("nothing")
    assert len(proxy.requests) == 1


def test_write_that_may_have_happened_is_told_from_one_that_was_never_sent(service, api_key):
    with start_proxy(service.url) as proxy:
        chat = connect(proxy.url, token=api_key, retry_seconds=0).session("alice")
        proxy.script = [DROP]
        with pytest.raises(UnavailableError) as lost:
            chat.record("Hello", source="user")
        assert len(list(chat.memories())) == 1
    with pytest.raises(UnavailableError) as unsent:
        chat.record("Hello", source="user")
    assert (lost.value.code, unsent.value.code) == ("outcome_unknown", "unreachable")
    for error in (lost.value, unsent.value):
        assert error.__context__ is None
        assert api_key not in "".join(traceback.format_exception(error))


def test_redirect_is_not_followed(remote, proxy):
    proxy.script = [(307, {"Location": f"{proxy.url}/v1/me"}, b"")]
    with pytest.raises(UnavailableError) as caught:
        remote.me()
    assert (caught.value.code, len(proxy.requests)) == ("redirected", 1)


@pytest.mark.parametrize("status", [200, 400])
def test_foreign_answer_is_a_clear_error_that_repeats_none_of_it(remote, proxy, api_key, status):
    for body in (f"<html>{api_key}</html>".encode(), b'{"id": 1}', b"\xff"):
        proxy.script = [(status, {}, body)]
        with pytest.raises(UnavailableError) as caught:
            remote.session("alice").get("id")
        assert (caught.value.code, api_key in str(caught.value)) == ("bad_reply", False)


def test_token_function_is_asked_for_each_attempt(proxy, api_key):
    tokens = iter(["expired", api_key])
    proxy.script = [BUSY]
    connect(proxy.url, token=lambda: next(tokens)).close()
    assert [headers["Authorization"][7:] for _, headers in proxy.requests] == ["expired", api_key]


def test_callers_own_error_survives_a_failed_abort(remote, proxy, pauses):
    tx = remote.session("alice").transaction()
    proxy.script = [BUSY] * 9
    with pytest.raises(KeyError), tx:
        raise KeyError
    assert pauses == []


def test_lost_answer_to_a_release_or_a_sweep_still_gives_its_receipt(remote, proxy):
    past = datetime(2020, 1, 1, tzinfo=UTC)
    remote.session("ann").remember("Likes tea")
    remote.session("bob").remember("Likes rain", expires_at=past)
    hold = remote.hold(subject="ann", reason="Case 7")
    remote.erase(subject="ann")
    proxy.drop_first_attempts = True
    assert [receipt.erased for receipt in remote.release(hold.id)] == [1]
    assert remote.sweep().erased == 1


def problem(status, error, code):
    return status, {}, json.dumps({"error": error, "code": code, "detail": "No."}).encode()


@pytest.mark.parametrize(
    "answers",
    [
        [DROP, problem(401, "DeniedError", "bad_credential")],
        [DROP, problem(408, "InvalidInputError", "incomplete_body")],
        [DROP, (403, {}, b"From a proxy")],
        [(524, {}, b"From a proxy")],
        [DROP] + [problem(503, "UnavailableError", "embedder_failed")] * 99,
    ],
)
def test_failure_that_says_nothing_of_an_earlier_attempt_leaves_it_unknown(remote, proxy, answers):
    proxy.script = list(answers)
    with pytest.raises(UnavailableError) as caught:
        remote.session("alice").record("Hello", source="user")
    assert caught.value.code == "outcome_unknown"


def test_connection_closed_during_a_call_gives_its_own_error(proxy, api_key):
    steps = []

    def token():
        if steps:
            steps.pop(0)()
        return api_key

    for script, code in (([], "closed"), ([DROP], "outcome_unknown")):
        ledger = connect(proxy.url, token=token)
        proxy.script, steps[:] = list(script), [int] * len(script) + [ledger.close]
        with pytest.raises(UnavailableError) as caught:
            ledger.session("alice").record("Hello", source="user")
        assert caught.value.code == code


def test_write_that_the_embedder_stopped_is_known_not_to_have_happened(remote, proxy):
    proxy.script = [problem(503, "UnavailableError", "embedder_failed")] * 99
    with pytest.raises(UnavailableError) as caught:
        remote.session("alice").remember("Likes tea")
    assert caught.value.code == "embedder_failed"


def test_commit_whose_outcome_is_unknown_can_be_called_again(proxy, api_key):
    with connect(proxy.url, token=api_key, retry_seconds=0) as ledger:
        chat = ledger.session("alice")
        tx = chat.transaction()
        tx.record("Hello", source="user")
        proxy.script = [DROP]
        with pytest.raises(UnavailableError):
            tx.commit()
        assert tx.commit() == list(chat.memories()) != []


def test_conflict_that_is_caught_inside_the_block_ends_the_transaction(remote):
    chat = remote.session("alice")
    with chat.transaction() as tx:
        tx.remember("Tea", key="drink")
        chat.remember("Coffee", key="drink")
        with pytest.raises(ConflictError):
            tx.commit()
    assert chat.lookup("drink").text == "Coffee"
