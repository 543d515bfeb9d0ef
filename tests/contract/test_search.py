import pytest

from memory_ledger import InvalidInputError, Principal
from tests.sizes import sized

from .reads import found, texts


def test_words_are_found_by_stem_width_and_inside_chinese_sentences(alice):
    cases = {
        "请先验证用户身份再继续": ["用户", "用户身份"],
        "重跑gen-itgc后": ["itgc"],
        "She was running marathons": ["runs", "MARATHON", "\uff52un"],
    }
    for text in cases:
        alice.record(text, source="user")
    for text, queries in cases.items():
        for query in queries:
            assert found(alice, query) == [text]
    assert found(alice, "zebra") == found(alice, '"*) --') == []


def test_better_match_ranks_first(alice):
    for text in ("green tea", "green door", "black tea", "red bus"):
        alice.remember(text)
    assert found(alice, "green tea", limit=1) == ["green tea"]


def test_nearer_memories_of_others_neither_crowd_out_nor_change_scores(ledger, alice, bob):
    mine = ledger.session("alice", principal=Principal("bot"))
    with mine.transaction() as tx:
        for n in range(20):
            tx.remember(f"coffee with a friend {n}")
    before = mine.search("coffee")
    for session, sensitivity in ((bob, "internal"), (alice, "secret")):
        with session.transaction() as tx:
            for _ in range(sized(small=60, full=200)):
                tx.record("coffee", source="user", sensitivity=sensitivity)
    assert len(before) == 10
    assert all(mine.search("coffee") == before for _ in range(sized(small=5, full=50)))


def test_where_compares_by_json_type_before_the_limit(alice):
    for score in (2, 9, 10, 100, "10", True):
        alice.remember(f"score {score!r}", metadata={"score": score})
    for condition, expected in (
        ({"$gte": 10}, [10, 100]),
        ({"$gt": 2, "$lt": 10}, [9]),
        ({"$lte": 2}, [2]),
        ({"$in": [9, "10", 1]}, [9, "10"]),
        ({"$ne": 10}, [2, 9, 100, "10", True]),
        (10, [10]),
        ({"$eq": True}, [True]),
    ):
        where, wanted = {"score": condition}, [f"score {each!r}" for each in expected]
        assert texts(alice.memories(where=where)) == wanted
        assert set(found(alice, "score", where=where, limit=len(wanted))) == set(wanted)


@pytest.mark.parametrize("where", [{"a": {"$regex": "x"}}, {"$or": []}, {"a": {"$in": 1}}, "a"])
def test_bad_filter_is_an_error_even_with_nothing_stored(alice, where):
    with pytest.raises(InvalidInputError):
        alice.search("x", where=where)
    with pytest.raises(InvalidInputError):
        alice.memories(where=where)
