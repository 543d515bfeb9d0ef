from concurrent.futures import ThreadPoolExecutor

import pytest

from memory_ledger.recall.terms import index_terms, query_terms
from memory_ledger.text import fold


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("running", "She runs"), ("Alice", "Alice’s cat"), ("cafe", "Le CAFÉ"), ("who", "The Who"),
        ("hotel", "l'hôtel"), ("москва", "Это Москва"), ("किताब", "मेरी किताब"), ("1950", "1,950"),
        ("用户", "验证用户身份后"), ("用户身份", "验证用户身份后"), ("itgc", "重跑gen-itgc后"),
        ("猫", "我的猫很乖"), ("的", "我的猫"), ("我的", "是我的猫"), ("서울", "서울에서"),
        ("東京", "私は東京に住む"), ("992.2", "form 992.2."), ("2041", "INV-2041"),
        ("rent", "ｒｅ\u200bｎｔ"), ("bob@x.org", "Mail bob@x.org."),
    ],
)  # fmt: skip
def test_query_is_found(query, text):
    assert query_terms(query)
    assert set(query_terms(query)) <= set(index_terms(text))


@pytest.mark.parametrize(
    ("query", "text"),
    [("我的猫", "我的狗"), ("用户", "户外"), ("the cat", "the dog"), ("Bob的", "好的"), ("?", "?")],
)
def test_common_word_or_character_is_no_match(query, text):
    assert not set(query_terms(query)) & set(index_terms(text))


def test_identifier_is_indexed_whole_and_by_part():
    assert index_terms("INV-2041") == ["inv-2041", "inv", "2041"]


def test_threads_do_not_disturb_each_other():
    texts = [f"{word} " * 500 for word in ("running", "generously", "cats", "nationality")] * 8
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(index_terms, texts)) == list(map(index_terms, texts))


def test_folding_composes_across_invisible_characters():
    assert fold("Ｓtraße E\u200d\u0301") == "strasse é"
