"""A caller's own idempotency key holds on every back end."""

from contextlib import suppress

import pytest

from memory_ledger import InvalidInputError, idempotency_key


def test_a_call_that_the_caller_repeats_is_made_once(ledger):
    chat, ids = ledger.session("ann", id="chat"), set()
    for _ in range(2):
        with idempotency_key("订单 1", b"paid"):
            ids.add(chat.record("Paid", source="user").id)
    with pytest.raises(InvalidInputError, match="another request"), idempotency_key("订单 1", b""):
        chat.record("Refunded", source="user")
    assert [memory.id for memory in chat.memories()] == list(ids)


def test_a_transaction_that_the_caller_repeats_is_not_doubled(ledger):
    chat = ledger.session("ann", id="chat")

    def order():
        with idempotency_key("order", b""), chat.transaction() as tx:
            tx.record("Ordered", source="user")
            tx.record("Paid", source="user")

    order()
    with suppress(InvalidInputError):
        order()
    assert [memory.text for memory in chat.memories()] == ["Ordered", "Paid"]
