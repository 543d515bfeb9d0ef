import pytest


@pytest.fixture
def alice(ledger):
    return ledger.session("alice", agent="assistant", id="chat-1")


@pytest.fixture
def bob(ledger):
    return ledger.session("bob", agent="assistant", id="chat-1")
