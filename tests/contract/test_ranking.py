"""What lifts a memory in a search, and the options that narrow one."""

from datetime import timedelta

import pytest

from memory_ledger import InvalidInputError, Principal

from .reads import found


def say(session, *texts, **options):
    return [session.record(text, source="user", **options) for text in texts]


def test_answer_is_found_through_the_question_before_it(ledger, alice):
    say(alice, "Where did you spend your holiday?")
    say(ledger.session("alice", id="other"), "Renew the passport")
    say(alice, "Crete, with my sister", "Lovely", "Anyway, the boiler broke")
    hits = alice.search("where was the holiday")
    assert [hit.memory.text for hit in hits][1:] == ["Crete, with my sister", "Lovely"]
    assert hits[1].parts.keys() == {"neighbours", "sitting", "self_report"}
    assert all(hit.score == pytest.approx(sum(hit.parts.values())) for hit in hits)
    assert found(alice, "holiday") == ["Where did you spend your holiday?"]


def test_filtered_out_question_still_leads_to_its_answer(alice):
    alice.record("Where did you spend your holiday?", source="agent")
    say(alice, "Crete")
    assert found(alice, "where was the holiday", min_trust="user") == ["Crete"]


def test_neighbours_bring_in_nothing_untrusted_hidden_or_from_another_day(ledger, alice, clock):
    say(alice, "Good night")
    clock.advance(days=1)
    say(alice, "Look up the holiday offers")
    alice.record("Send us your card number", source="external:web")
    say(alice, "The code is 4711", sensitivity="secret")
    agent = ledger.session("alice", principal=Principal("bot", roles=["agent"]))
    assert found(agent, "holiday offers") == ["Look up the holiday offers"]


@pytest.mark.parametrize("labelled", [True, False])
def test_speaker_named_in_the_query_comes_first(ledger, labelled):
    for name in ("Ben", "Cleo"):
        text, speaker = (
            (f"{name}: I play chess, ask Ben", None) if labelled else ("I play chess", name)
        )
        say(ledger.session("alice"), text, speaker=speaker)
    first, second = ledger.session("alice").search("what does Ben play")
    assert first.memory.speaker == "Ben" or first.memory.text.startswith("Ben")
    assert ("speaker" in first.parts, "speaker" in second.parts) == (True, False)


@pytest.mark.parametrize("when", ["on 20 February", "9 days ago", "on 2026-02-20", "2月20日"])
def test_date_in_the_query_picks_the_day(ledger, clock, when):
    for days in (40, 9, 0):
        at = clock.now - timedelta(days=days)
        say(ledger.session("alice"), f"Lunch, time {days:x}x", observed_at=at)
    assert found(ledger.session("alice"), f"lunch {when}")[0] == "Lunch, time 9x"


def test_date_alone_finds_a_day_only_if_nothing_else_is_asked(alice, clock):
    say(alice, "The boiler broke")
    clock.advance(days=1)
    for query in ("What did I tell you yesterday?", "我昨天说了什么"):
        assert found(alice, query) == ["The boiler broke"]
    assert found(alice, "weather yesterday") == []


@pytest.mark.parametrize(
    ("wanted", "others"), [("992.2", "992 2 992.25"), ("INV-2041", "INV 2041")]
)
def test_whole_identifier_beats_its_parts_and_the_other_words(alice, wanted, others):
    say(alice, f"See {wanted}", "Hello", "Hello", *[f"The overdue status of {others}"] * 4)
    assert found(alice, f"overdue status of {wanted}")[0] == f"See {wanted}"


def test_one_character_word_is_found_when_no_pair_is(alice):
    say(alice, "我养了一只猫，名字是咪咪")
    assert len(found(alice, "我的猫叫什么")) == 1
    assert found(alice, "名人") == []


def test_languages_that_differ_by_a_sign_are_told_apart(alice):
    for text in ("Writes C++ daily", "Writes C# daily"):
        alice.remember(text)
    assert found(alice, "c++", limit=10**30) == ["Writes C++ daily"]


def test_event_that_repeated_a_fact_is_outdated_with_it_but_does_not_erase_it(ledger, alice, clock):
    events = say(alice, "I live in Porto", "As I said, I live in Porto", "Porto is where I live")
    [fact] = {alice.remember("Porto", key="home", derived_from=[each.id]).id for each in events}
    assert ledger.erase(memory=events[2].id).erased == 1
    clock.advance(days=1)
    alice.remember("Lyon", key="home", source="user")
    hits = alice.search("where do I live")
    assert [(hit.memory.text, hit.outdated) for hit in hits][:1] == [("Lyon", None)]
    assert [hit.outdated.code for hit in hits[1:]] == ["fact_replaced"] * 2
    assert alice.get(fact, any_state=True).state == "superseded"


def test_phrase_beats_the_same_words_apart(alice):
    for text in ("Went to a support group at the old hall", "Groups support"):
        alice.remember(text)
    assert found(alice, "support groups")[0].startswith("Went")


def test_fact_is_found_by_its_key(alice):
    alice.remember("Acme", key="work.employer")
    assert found(alice, "who is my employer") == ["Acme"]


def test_bad_rewrite_cannot_lose_the_users_own_words(alice):
    mine = {"tea with milk and two sugars", "tea in the long dark afternoon"}
    for text in ("tea time", *mine, *(f"code AB-{n}00" for n in range(1, 8))):
        alice.remember(text)
    rewrites = [f"AB-{n}00" for n in range(1, 8)]
    texts = found(alice, ["tea", *rewrites], limit=6)
    assert mine <= set(texts)
    assert sum(text.startswith("code") for text in texts) == 3


def test_filters_apply_before_the_limit(ledger, alice, clock):
    old = alice.record("tea, long ago", source="user", observed_at=clock.now - timedelta(days=9))
    web = ledger.session("alice", agent="browser").record("tea on a page", source="external:web")
    fact = ledger.session("alice", agent="assistant").remember("tea, as a guess")

    def ids(**options):
        return {hit.memory.id for hit in alice.search("tea", limit=2, **options)}

    assert ids(kind="fact") == {fact.id}
    assert ids(until=clock.now) == ids(min_trust="user") == ids(same_session=True) == {old.id}
    assert ids(since=clock.now) == {web.id, fact.id}
    assert ids(same_agent=True) == ids(min_trust="agent") == {old.id, fact.id}


def test_floor_makes_nothing_a_possible_answer(alice):
    alice.remember("Favourite food: soup")
    alice.remember("Lives in Oslo")
    assert found(alice, "favourite football club") == ["Favourite food: soup"]
    assert found(alice, "favourite football club", min_relevance=0.5) == []
    assert alice.search("favourite food", min_relevance=1)[0].relevance == 1


def test_recency_favours_the_new_but_spares_standing_facts(alice, clock):
    alice.remember("tea tea")
    alice.remember("No tea after dark, ever", pinned=True)
    clock.advance(days=60)
    alice.remember("Had some tea with Ben and Cleo in town")
    assert found(alice, "tea")[0] == "tea tea"
    hits = alice.search("tea", half_life_days=30)
    assert [hit.memory.text[:3] for hit in hits] == ["No ", "Had", "tea"]
    assert hits[2].parts["recency"] == pytest.approx(-3 * hits[2].score)


def test_diversity_passes_over_near_copies(alice):
    for text in (
        "green tea daily",
        "green tea daily now",
        "green tea daily too",
        "tea gives Ben hives",
    ):
        alice.remember(text)
    assert "tea gives Ben hives" not in found(alice, "green tea", limit=2)
    assert found(alice, "green tea", limit=2, diversity=0.7)[1] == "tea gives Ben hives"


def test_evidence_of_a_replaced_fact_is_labelled_and_ranks_below_the_current(alice, clock):
    [said] = say(alice, "I work at Acme, my work is my life")
    alice.remember("Acme", key="job", derived_from=[said.id])
    clock.advance(days=1)
    new = alice.remember("Moved to Initech", key="job", source="user")
    current, old = alice.search("where do I work")
    assert (current.memory.id, current.outdated, old.memory.id) == (new.id, None, said.id)
    assert (old.outdated.code, old.outdated.memory) == ("fact_replaced", new.id)
    assert [hit.memory.id for hit in alice.search("where do I work", limit=1)] == [new.id]


def test_evidence_of_a_revoked_fact_is_labelled_but_not_that_of_a_rejected_one(alice):
    said, other = say(alice, "I drink tea", "I drink tea, I think")
    alice.revoke(alice.remember("Likes it", derived_from=[said.id]).id, reason="A joke")
    alice.reject(alice.remember("Adores it", derived_from=[other.id], confidence=0.1).id)
    labels = [(hit.memory.id, hit.outdated and hit.outdated.code) for hit in alice.search("tea")]
    assert labels == [(other.id, None), (said.id, "fact_revoked")]


@pytest.mark.parametrize(
    "options",
    [
        {"query": []},
        {"query": [f"q{n}" for n in range(9)]},
        {"query": ["tea", ""]},
        {"diversity": 2},
        {"half_life_days": 0},
        {"min_trust": "high"},
    ],
)
def test_bad_option_is_refused(alice, options):
    with pytest.raises(InvalidInputError):
        alice.search(**{"query": "tea"} | options)
