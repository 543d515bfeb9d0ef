"""The key store's own PostgreSQL fails while the data store is well. The data store's outage is in
tests/store, OPA's in tests/policy, and Vault's in tests/upkeep."""

from contextlib import contextmanager

import pytest

from memory_ledger import Ledger, UnavailableError

from ..store.cluster import ROOT_KEY, private_cluster, sql
from ..store.disk import texts
from .operations import Attempts, authorize, erase, transact, write


@pytest.fixture(scope="module")
def server():
    with private_cluster(fsync="off") as running:
        yield running


@pytest.fixture
def place(server, tmp_path, request):
    keys = server.database(request.node.name[:40])
    return {"target": tmp_path, "keys": keys, "root_key": ROOT_KEY}


def test_stopped_key_store_refuses_even_cached_reads_until_it_is_back(server, place):
    with Ledger.open(**place) as ledger:
        Attempts(ledger)
        session = ledger.session("ann")
        session.remember("Lives in Oslo", key="town", source="user")
        assert texts(ledger, "ann") == ["Lives in Oslo"]
        decision = session.authorize("visit", {"town": "Oslo"})
        staged = session.transaction()
        staged.record("Staged before the outage", source="user")

        server.stop("immediate")
        try:
            for operation in (write, transact, authorize, erase, texts):
                with pytest.raises(UnavailableError, match="key store's PostgreSQL"):
                    operation(ledger, "ann")
            for call in (
                staged.commit,
                lambda: session.complete(decision.id, evidence="Went there"),
                lambda: Ledger.open(**place),
            ):
                with pytest.raises(UnavailableError, match="key store's PostgreSQL"):
                    call()
        finally:
            server.start()

        assert texts(ledger, "ann") == ["Lives in Oslo"]
        assert session.complete(decision.id, evidence="Went there").status == "done"
        write(ledger, "bob")
        erase(ledger, "ann")
    with Ledger.open(**place) as ledger:
        assert (texts(ledger, "ann"), len(texts(ledger, "bob"))) == ([], 1)
        assert ledger.verify().problems == ()


def test_read_only_key_store_gives_no_receipt_until_the_keys_are_gone(server, place):
    def set_read_only(value):
        name = place["keys"].rpartition("/")[2]
        sql(server.url, f"ALTER DATABASE {name} SET default_transaction_read_only = {value}")
        ending = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
        sql(server.url, ending, [name])

    @contextmanager
    def standby():
        set_read_only("on")
        yield
        set_read_only("off")

    with Ledger.open(**place) as ledger:
        attempts = Attempts(ledger)
        for operation in (write, erase):
            assert not attempts.make(ledger, operation, standby(), "key store's .* read-only")
        attempts.check(ledger)
