"""Logs, metrics, rates, tidying and shutdown."""

import asyncio
import json
import logging
import threading
import time
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from memory_ledger import Ledger, UnavailableError
from memory_ledger.api.http import Config, Limits, create_app, read_config
from memory_ledger.api.http.ledgers import Ledgers
from memory_ledger.api.http.logs import JsonFormatter
from memory_ledger.api.http.rates import Buckets
from tests.http.conftest import bearer, new_session, problem, running
from tests.http.server import ROOT

MARKER = "Xyzzy"


def embed(texts):
    if any("explode" in text for text in texts):
        raise RuntimeError(texts)
    return [[1.0, float(len(text))] for text in texts]


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    folder = tmp_path_factory.mktemp("strict")
    (folder / "clock").write_text(datetime.now(UTC).isoformat())
    limits = {
        "requests_per_second": 0.001,
        "request_burst": 20,
        "failed_sign_ins_per_minute": 5,
        "tidy_seconds": 0.05,
    }
    options = {"embedder": f"{__name__}:embed", "trusted_proxies": ("127.0.0.1",)}
    with running(folder, limits=limits, clock_file=folder / "clock", **options) as service:
        yield service


def test_logs_and_metrics_hold_nothing_that_a_caller_sent(strict):
    key = strict.key("application")
    headers = bearer(key) | dict.fromkeys(("X-Request-Id", "User-Agent"), MARKER)
    session = dict.fromkeys(("user", "id", "agent", "task", "group"), MARKER)
    calls = [
        ("POST", "/v1/memories", {"session": session, "text": MARKER, "key": MARKER}),
        ("POST", "/v1/memories", {"session": session, "text": f"{MARKER} explode"}),
        ("POST", "/v1/memories", {MARKER: MARKER}),
        ("POST", "/v1/memories/get", {"session": session, "id": MARKER}),
        ("GET", f"/v1/log/inclusion/{MARKER}?{MARKER}", None),
        ("GET", f"/{MARKER}", None),
        ("PROPFIND", "/v1/me", None),
    ]
    answers = [strict.http.request(*call[:2], json=call[2], headers=headers) for call in calls]
    answers.append(strict.http.get("/v1/me", headers=bearer(MARKER)))
    assert [answer.status_code for answer in answers] == [200, 503, 422, 404, 422, 404, 405, 401]
    log, metrics = strict.log(), strict.http.get("/metrics").text
    logged = {line["request_id"]: line["status"] for line in log if line["event"] == "request"}
    for answer in answers:
        assert logged[answer.headers["x-request-id"]] == answer.status_code
    assert 'route="/v1/log/inclusion/{index}",status="422"' in metrics
    for secret in (MARKER, key.partition(".")[2], "PROPFIND"):
        assert secret not in json.dumps(log) + metrics
    assert "acme" not in metrics


def test_one_principal_past_its_rate_does_not_slow_another(strict):
    greedy, modest = bearer(strict.key("agent")), bearer(strict.key("agent"))
    assert {strict.http.get("/v1/me", headers=greedy).status_code for _ in range(20)} == {200}
    answer = strict.http.get("/v1/me", headers=greedy)
    assert problem(answer, 429, "rate_limited")["error"] == "UnavailableError"
    assert int(answer.headers["retry-after"]) > 0
    assert strict.http.get("/v1/me", headers=modest).status_code == 200


def test_failed_sign_ins_are_limited_without_locking_out_known_callers(strict):
    def status(key, address):
        headers = bearer(key) | {"X-Forwarded-For": address}
        return strict.http.get("/v1/me", headers=headers).status_code

    known, unseen = strict.key("agent"), strict.key("agent")
    assert status(known, "192.0.2.1") == 200
    assert [status(f"{known}{n}", "192.0.2.1") for n in range(6)] == [401] * 5 + [429]
    assert status(unseen, "192.0.2.1") == 429
    assert status(known, "192.0.2.1") == status(unseen, "192.0.2.2") == 200


def test_an_abandoned_transaction_is_tidied_away(strict):
    strict.post("transactions", session=new_session())
    (strict.folder / "clock").write_text((datetime.now(UTC) + timedelta(hours=2)).isoformat())
    deadline = time.monotonic() + 30
    while not any(line["event"] == "tidied" for line in strict.log()):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_bucket_refills_up_to_its_burst():
    now = [0]
    buckets = Buckets(per_second=2, burst=1, timer=lambda: now[0])
    buckets.spend("a")
    assert (buckets.wait_seconds("a"), buckets.wait_seconds("b")) == (0.5, 0)
    now[0] = 100
    assert buckets.wait_seconds("a") == 0
    buckets.spend("a")
    assert buckets.wait_seconds("a") == 0.5


@pytest.mark.parametrize(
    ("error", "status", "code"),
    [(RuntimeError(MARKER), 500, "internal_error"), (UnavailableError(MARKER), 503, "not_ready")],
)
def test_a_failing_store_is_unready_but_alive(monkeypatch, caplog, tmp_path, error, status, code):
    def fail(*arguments, **options):
        raise error

    async def ask():
        transport = httpx.ASGITransport(create_app(Config(str(tmp_path))))
        async with httpx.AsyncClient(transport=transport, base_url="http://test") as client:
            return await client.get("/healthz"), await client.get("/readyz")

    monkeypatch.setattr(Ledger, "open", fail)
    health, readiness = asyncio.run(ask())
    assert health.status_code == 200
    problem(readiness, status, code)
    lines = "".join(map(JsonFormatter().format, caplog.records))
    assert type(error).__name__ in lines
    assert MARKER not in lines + caplog.text + readiness.text


@pytest.mark.parametrize(("name", "template"), [("uvicorn.error", "Bad %s"), ("a", MARKER + "%s")])
def test_other_loggers_lose_their_arguments_and_messages(name, template):
    failure = (ValueError, ValueError(MARKER), None)
    record = logging.LogRecord(name, logging.ERROR, "", 0, template, (MARKER,), failure)
    line = JsonFormatter().format(record)
    assert json.loads(line)["exception"] == "ValueError"
    assert MARKER not in line


def test_open_ledgers_are_bounded_and_a_stalled_tenant_holds_up_no_other(open_ledger):
    opened, gate = {}, threading.Event()

    def open_tenant(name):
        return opened.setdefault(name, open_ledger(tenant=name))

    def is_open(name):
        try:
            return opened[name].size > 0
        except UnavailableError:
            return False

    async def story():
        stalled = [
            asyncio.create_task(ledgers.run("slow", lambda it: gate.wait(30) and it.size))
            for _ in range(3)
        ]
        await asyncio.sleep(0)
        for name in "abc":
            await ledgers.run(name, lambda it: it.size)
        assert not any(task.done() for task in stalled)
        gate.set()
        assert await asyncio.gather(*stalled) == [1, 1, 1]

    ledgers = Ledgers(open_tenant, Limits(open_tenants=2, threads=2, threads_per_tenant=1))
    asyncio.run(story())
    assert set(filter(is_open, opened)) == {"slow", "c"}
    ledgers.close()
    assert not any(map(is_open, opened))


def test_the_manuals_configuration_is_valid_and_shows_the_default_limits():
    page = (ROOT / "docs" / "deployment.md").read_text()
    text = page.partition("```toml\n")[2].partition("```")[0]
    config = read_config(text, Config("memory", policy="https://given.example"))
    assert config.limits == Limits()
    assert (config.target["*"], config.keys["*"]) == ("memory", "memory/keys")
    assert (config.policy.url, config.policy.timeout_seconds) == ("https://given.example", 2)
