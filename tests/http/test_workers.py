import os
import signal
from contextlib import contextmanager

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.http.conftest import bearer, new_session, problem, running


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """A server of two workers, and a kept-alive connection to each."""
    with running(tmp_path_factory.mktemp("workers"), workers=2) as service:
        one, other = (line["process"] for line in service.log() if line["event"] == "started")
        with connected(service, one, other) as first, connected(service, other, one) as second:
            yield service, first, second
    assert [line["ledgers_closed"] for line in service.log() if "ledgers_closed" in line] == [1, 1]


@contextmanager
def connected(service, worker, rival):
    options = {"limits": httpx.Limits(keepalive_expiry=None), "trust_env": False, "timeout": 60}
    with httpx.Client(base_url=service.url, headers=service.http.headers, **options) as client:
        os.kill(rival, signal.SIGSTOP)
        try:
            answer = client.get("/readyz")
        finally:
            os.kill(rival, signal.SIGCONT)
        assert worker_of(service, answer) == worker
        yield client


def worker_of(service, answer):
    id = answer.headers["x-request-id"]
    return next(line["process"] for line in service.log() if line.get("request_id") == id)


def test_a_transaction_begun_on_one_worker_continues_on_another(pair):
    service, first, second = pair
    alone = {"session": new_session()}
    begun = first.post("/v1/transactions", json=alone)
    within = alone | {"transaction": begun.json()["id"]}
    staged = second.post("/v1/memories", json=within | {"text": "Lisbon", "key": "city"})
    assert worker_of(service, begun) != worker_of(service, staged)
    assert (
        first.post("/v1/memories/lookup", json=within | {"key": "city"}).json()["text"] == "Lisbon"
    )
    assert first.post("/v1/memories/lookup", json=alone | {"key": "city"}).json() is None

    headers = {"Idempotency-Key": "commit-1"}
    [committed] = first.post("/v1/transactions/commit", json=within, headers=headers).json()
    assert second.post("/v1/transactions/commit", json=within, headers=headers).json() == [
        committed
    ]
    assert second.post("/v1/memories/lookup", json=alone | {"key": "city"}).json() == committed


def test_revocation_holds_at_once_on_every_worker(pair):
    _, first, second = pair
    added = first.post("/v1/principals", json={"name": "leaver", "roles": ["agent"]})
    headers = bearer(added.json()["api_key"])
    for worker in (first, second):
        assert worker.get("/v1/me", headers=headers).json()["name"] == "leaver"
    assert first.post("/v1/principals/revoke", json={"name": "leaver"}).status_code == 204
    for worker in (second, first):
        problem(worker.get("/v1/me", headers=headers), 401)


def test_metrics_add_up_across_workers(pair):
    _, first, second = pair
    for worker in (first, first, second):
        worker.get("/v1/log")
    for worker in (first, second):
        families = text_string_to_metric_families(worker.get("/metrics").text)
        counts = [
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == "memory_ledger_requests_total" and sample.labels["route"] == "/v1/log"
        ]
        assert counts == [3]
