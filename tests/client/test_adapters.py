"""The adapters, when the answer to a commit is lost and another writer comes before the retry."""

import os

import pytest

os.environ["LANGSMITH_TRACING"] = "false"

from memory_ledger import connect
from memory_ledger.api.adapters.anthropic import LedgerMemoryTool
from memory_ledger.api.adapters.langgraph import LedgerStore
from tests.client.proxy import DROP


@pytest.fixture
def direct(service, api_key):
    with connect(service.url, token=api_key) as ledger:
        yield ledger


def overtake_next_commit(proxy, rival):
    def rewrite(path, body):
        if path.endswith("/commit"):
            proxy.rewrite = None
            rival()
        return body

    def step(path, headers):
        return DROP if proxy.rewrite and path.endswith("/commit") else None

    proxy.rewrite, proxy.step = rewrite, step


def test_put_that_was_since_replaced_has_succeeded(remote, direct, proxy):
    store, place = LedgerStore(remote), (("memories", "alice"), "k")
    overtake_next_commit(proxy, lambda: LedgerStore(direct).put(*place, {"n": 2}))
    store.put(*place, {"n": 1})
    versions = direct.session("alice").history(store.memory(*place).key)
    assert [each.text for each in versions] == ['{"n":1}', '{"n":2}']


def test_file_that_was_since_edited_has_been_created(remote, direct, proxy):
    edit = {"command": "insert", "path": "/memories/a", "insert_line": 0, "insert_text": "Milk"}
    overtake_next_commit(proxy, lambda: LedgerMemoryTool(direct, "alice").call(edit))
    create = {"command": "create", "path": "/memories/a", "file_text": "Tea"}
    assert "created successfully" in LedgerMemoryTool(remote, "alice").call(create)
