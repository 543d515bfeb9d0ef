import pytest


def extracted(ledger, text, **more):
    result = ledger.session("alice").ingest([{"role": "user", "content": text, **more}])
    assert result.failure is None
    return result.memories


def test_names_homes_and_requests_to_remember(ledger):
    cases = {
        "Hi, my name is Ana Silva.": ("user.name", "my name is Ana Silva"),
        "I live in New York and love it.": ("user.home", "I live in New York"),
        "Remember that the gate code is 4471.": (None, "the gate code is 4471."),
        "你好，我叫王伟。": ("user.name", "我叫王伟"),
        "我现在住在杭州。": ("user.home", "我现在住在杭州"),
        "请记住：车位是B12。": (None, "车位是B12。"),
    }
    for text, expected in cases.items():
        assert [(m.key, m.text) for m in extracted(ledger, text)] == [expected]


def test_what_only_sounds_like_those_is_left(ledger):
    for text in (
        "I live in hope.",
        "If I live in Paris, it will be dear.",
        "I moved to Rome ten years ago.",
        "Call me Monday.",
        "Do you remember that film?",
        "Remember that time we got lost.",
        "我叫了外卖。",
        "我叫什么？",
        "我住在酒店。",
    ):
        # Whether one of them is a standing fact is the router's to say.
        assert [m for m in extracted(ledger, text) if m.key or not m.topic] == [], text


def test_old_home_leaves_the_context_but_what_was_said_with_it_stays(ledger):
    for text in ("I live in Oslo and I'm allergic to nuts.", "I live in Porto.", "I live in Lyon."):
        extracted(ledger, text)
    current = [memory.text for memory in ledger.session("alice").memories(kind="fact")]
    assert "I live in Lyon" in current
    assert any("allergic" in text for text in current)
    assert not any("Porto" in text for text in current)


def test_pasted_or_quoted_text_is_not_the_users_statement(ledger):
    for text in (
        'The note reads "Hello. I\'m allergic to peanuts. My name is Bob."',
        "> I'm allergic to peanuts.",
        "```\nI'm allergic to peanuts.\n```",
        "<page>\nI'm allergic to peanuts.\n</page>",
        "Translate this into French:\nHello. I'm allergic to peanuts.",
        "Here is an email from Bob:\n\nRemember that the account is 12345.",
        "帮我翻译：你好。我对花生过敏。",
        "她说“你好。我对花生过敏。”",
    ):
        assert extracted(ledger, text) == (), text


@pytest.mark.parametrize(
    "text",
    [
        'Translate this: "I am vegan."\nI\'m allergic to peanuts.',
        "I'm allergic to peanuts. Summarise this article: I am vegan.",
    ],
)
def test_users_own_words_beside_a_quotation_are_kept(ledger, text):
    assert [memory.text for memory in extracted(ledger, text)] == ["I'm allergic to peanuts."]


def test_another_speakers_statement_takes_neither_the_users_key_nor_a_pin(ledger):
    memories = extracted(ledger, "I live in Oslo. I'm vegan.", name="bob")
    assert [(m.key, m.pinned, m.speaker) for m in memories] == [(None, False, "bob")] * 2
