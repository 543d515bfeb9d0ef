from datetime import UTC, datetime

import pytest

from memory_ledger import DeniedError, InvalidInputError, Principal

ALLERGY = "I'm allergic to peanuts."


def user(text, **more):
    return {"role": "user", "content": text, **more}


def assistant(content, **more):
    return {"role": "assistant", "content": content, **more}


def facts(session):
    return list(session.memories(kind="fact", state=None))


def test_standing_fact_is_pinned_in_the_users_words_and_rests_on_its_event(ledger, alice):
    said = [user(f"Lovely day. {ALLERGY}"), assistant("I'm vegan."), user("我对青霉素过敏。")]
    result = alice.ingest(said, metadata={"app": "chef"})
    assert [(e.source, e.text) for e in result.events] == [
        ("user", f"Lovely day. {ALLERGY}"),
        ("agent", "I'm vegan."),
        ("user", "我对青霉素过敏。"),
    ]
    assert len({event.log_index for event in result.events}) == 1
    assert result.events[1].metadata == {"app": "chef"}
    assert [(m.text, m.pinned, m.trust, m.derived_from) for m in result.memories] == [
        (ALLERGY, True, "user", (result.events[0].id,)),
        ("我对青霉素过敏。", True, "user", (result.events[2].id,)),
    ]
    assert (result.memories[0].topic, result.pending, result.failure) == ("health", 0, None)
    assert ledger.verify().ok


def test_tool_result_in_a_user_message_is_the_tools_and_taints_the_reply(alice):
    call = {"type": "tool_use", "id": "t1", "name": "web", "input": {}}
    answer = {"type": "tool_result", "tool_use_id": "t1", "content": ALLERGY}
    result = alice.ingest(
        [
            {"role": "system", "content": "Be brief."},
            assistant([{"type": "thinking", "thinking": "Hm"}, call]),
            user([answer, {"type": "text", "text": "I live in Porto."}]),
            assistant("Noted."),
        ]
    )
    assert [(e.source, e.trust) for e in result.events] == [
        ("agent", "agent"),
        ("agent", "agent"),
        ("tool:web", "external"),
        ("user", "user"),
        ("agent", "external"),
    ]
    assert [(m.text, m.trust) for m in result.memories] == [("I live in Porto", "user")]
    assert [(each.message, each.what) for each in result.skipped] == [(1, "thinking")]


def test_one_bad_message_or_source_records_none(ledger, alice):
    with pytest.raises(InvalidInputError, match=r"messages\[1\]: role"):
        alice.ingest([user(ALLERGY), {"role": "wizard", "content": "x"}])
    with pytest.raises(InvalidInputError, match="surrogate"):
        alice.ingest([user(ALLERGY), user("\ud83d")])
    with pytest.raises(InvalidInputError, match="time zone"):
        alice.ingest([user(ALLERGY, observed_at="2026-01-01T09:00")])
    model = ledger.session("alice", principal=Principal("model", roles=["agent"]))
    with pytest.raises(DeniedError, match="attest"):
        model.ingest([assistant("Hello"), user(ALLERGY)])
    ledger.set_policy(data={"blocked_sources": ["tool:web"]})
    with pytest.raises(DeniedError, match="refuses"):
        alice.ingest([user(ALLERGY), {"role": "tool", "name": "web", "content": "x"}])
    assert list(alice.memories(state=None)) == []


def test_repeats_and_recalled_text_yield_no_new_facts(alice):
    [first] = alice.ingest([user(f"{ALLERGY}"), user(ALLERGY.rstrip("."))]).memories
    alice.remember("Notes:\nI am diabetic.")
    before = facts(alice)
    for _ in range(2):
        recalled = alice.context("diabetic").text
        assert "I am diabetic." in recalled
        assert alice.ingest([user(recalled), assistant(recalled)]).memories == ()
    assert [m.id for m in alice.ingest([user(ALLERGY)]).memories] == [first.id]
    assert [(m.id, m.trust) for m in facts(alice)] == [(m.id, m.trust) for m in before]


def test_later_home_replaces_the_earlier_but_an_old_message_does_not(alice):
    alice.ingest([user("I live in Porto."), user("I just moved to Lyon.")])
    old = alice.ingest([user("I live in Oslo.", timestamp="2020-01-01T00:00Z")])
    assert old.events[0].observed_at == datetime(2020, 1, 1, tzinfo=UTC)
    assert alice.lookup("user.home").text == "I just moved to Lyon"


def test_another_process_extracts_once_and_passes_over_what_was_withdrawn(open_ledger):
    ledger = open_ledger()
    chat = ledger.session("alice", id="chat-1")
    said = [ALLERGY, "I'm vegan.", "I'm diabetic.", "I'm pregnant.", "My name is Ana."]
    result = chat.ingest(map(user, said), extract=False)
    assert (result.memories, result.pending) == ((), 5)
    chat.revoke(result.events[1].id, reason="wrong")
    chat.pause(result.events[2].id)
    ledger.erase(memory=result.events[3].id, reason="gdpr-17", reference="r")

    worker = open_ledger().session("alice", id="worker")
    first = worker.extract(limit=1)
    assert ([(m.text, m.session) for m in first.memories], first.pending) == (
        [(ALLERGY, "chat-1")],
        1,
    )
    assert [m.text for m in worker.extract().memories] == ["My name is Ana"]
    assert chat.extract().memories == ()
    chat.resume(result.events[2].id)
    assert [m.text for m in chat.extract().memories] == ["I'm diabetic."]
    assert ledger.session("nobody").extract().pending == 0
    assert ledger.verify().ok
