"""A server that changes its key or its history is caught."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from memory_ledger import IntegrityError, Ledger, connect
from tests.client.backend import HOST
from tests.client.proxy import start_proxy
from tests.http.server import start_server


@pytest.fixture(scope="module")
def forks(tmp_path_factory):
    """Two servers with one key, whose logs part after the first entry. `long` has the more."""
    short, long = (tmp_path_factory.mktemp(name) / "memory" for name in ("short", "long"))
    with Ledger.open(short) as ledger:
        key, common = ledger.add_principal(HOST), ledger.checkpoint()
    shutil.copytree(short, long)
    for folder, count in ((short, 2), (long, 20)):
        with Ledger.open(folder) as ledger:
            for number in range(count):
                ledger.session("alice").remember(f"Note {number}")
    with start_server(short) as short_url, start_server(long) as long_url:
        yield SimpleNamespace(short=short_url, long=long_url, key=key, common=common)


@pytest.mark.parametrize("way", [("short", "long"), ("long", "short")], ids=["fork", "rollback"])
def test_other_history_under_the_same_key_is_caught(forks, way):
    first, second = (getattr(forks, name) for name in way)
    with start_proxy(first) as proxy, connect(proxy.url, token=forks.key) as ledger:
        seen = ledger.checkpoint()
        proxy.upstream = second
        for call in (
            ledger.checkpoint,
            lambda: ledger.prove_inclusion(0),
            lambda: ledger.prove_consistency(forks.common),
            lambda: ledger.erase(subject="nobody"),
            lambda: (chat := ledger.session("bob")).forget(chat.remember("Likes tea").id),
            lambda: connect(second, token=forks.key, checkpoint=seen),
        ):
            with pytest.raises(IntegrityError) as caught:
                call()
            assert caught.value.code == "log_rolled_back"
        assert not ledger.verify().ok
        proxy.upstream = first
        assert ledger.checkpoint() == seen
    connect(second, token=forks.key, checkpoint=forks.common).close()


def test_server_that_claims_a_fork_is_consistent_is_not_believed(forks):
    with connect(forks.long, token=forks.key) as other:
        rival = other.checkpoint()
    with start_proxy(forks.short) as proxy, connect(proxy.url, token=forks.key) as ledger:
        seen = ledger.checkpoint()
        for old, new in ((seen, rival), (seen, seen), (rival, rival)):
            proof = {"old_checkpoint": old, "checkpoint": new, "path": []}
            answers = ({"checkpoint": rival}, proof)
            proxy.script = [(200, {}, json.dumps(each).encode()) for each in answers]
            with pytest.raises(IntegrityError):
                ledger.checkpoint()


def test_replayed_checkpoint_and_smaller_size_are_caught(remote, proxy):
    old = {"checkpoint": remote.checkpoint(), "verifier_key": remote.verifier_key, "size": 1}
    remote.session("alice").remember("Likes tea")
    remote.checkpoint()
    for call in (remote.checkpoint, lambda: remote.size):
        proxy.script = [(200, {}, json.dumps(old).encode())]
        with pytest.raises(IntegrityError, match="rolled back"):
            call()


def test_changed_key_is_caught(forks, service, api_key):
    tokens = [api_key]
    with start_proxy(service.url) as proxy, connect(proxy.url, token=lambda: tokens[-1]) as ledger:
        proxy.upstream = forks.short
        tokens.append(forks.key)
        for code, call in (
            ("key_changed", lambda: ledger.size),
            ("unknown_signer", ledger.checkpoint),
            ("unknown_signer", lambda: ledger.prove_inclusion(0)),
            ("unknown_signer", lambda: ledger.erase(subject="nobody")),
            (
                "key_changed",
                lambda: connect(forks.short, token=forks.key, verifier_key=ledger.verifier_key),
            ),
        ):
            with pytest.raises(IntegrityError) as caught:
                call()
            assert caught.value.code == code


@pytest.mark.parametrize(
    ("change", "call"),
    [
        ({"erased": 99}, lambda ledger: ledger.erase(subject="alice")),
        ({"entry": "e30="}, lambda ledger: ledger.prove_inclusion(0)),
        ({"index": 1}, lambda ledger: ledger.prove_inclusion(0)),
    ],
)
def test_altered_receipt_or_proof_is_caught(remote, proxy, change, call):
    remote.session("alice").remember("Likes tea")
    proxy.rewrite = lambda path, body: json.dumps(json.loads(body) | change).encode()
    with pytest.raises(IntegrityError):
        call(remote)


def test_busy_honest_log_raises_no_alarm(service, api_key):
    with connect(service.url, token=api_key) as ledger, ThreadPoolExecutor(6) as pool:

        def work(number):
            index = ledger.session("alice").remember(f"Note {number}").log_index
            return ledger.prove_inclusion(index).checkpoint, ledger.checkpoint()

        assert len({note for notes in pool.map(work, range(24)) for note in notes}) > 1
        assert ledger.verify().ok
