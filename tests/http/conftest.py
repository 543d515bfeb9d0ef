import itertools
import json
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from memory_ledger import Ledger, Principal
from tests.http.server import start_server

ALL_ROLES = ("agent", "application", "reviewer", "auditor", "privacy_officer", "admin")
_numbers = itertools.count()


def unique(stem):
    return f"{stem}-{next(_numbers)}"


def new_session():
    return {"user": unique("user"), "id": "chat"}


def bearer(credential):
    return {"Authorization": f"Bearer {credential}"}


def problem(response, status, code=None):
    """The body of an error, which must be an RFC 9457 document."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    body = response.json()
    assert body["status"] == status
    assert body["request_id"] == response.headers["x-request-id"]
    assert all(body[member] for member in ("type", "title", "detail", "error", "code"))
    assert code in (None, body["code"])
    return body


@dataclass
class Service:
    """A running server, and the tenant "acme" opened beside it."""

    url: str
    folder: Path
    ledger: Ledger
    http: httpx.Client
    """Calls with every role."""

    def key(self, *roles, **rights):
        return self.ledger.add_principal(Principal(unique("caller"), roles=roles, **rights))

    def post(self, path, **body):
        response = self.http.post(f"/v1/{path}", json=body)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def log(self):
        return [json.loads(line) for line in (self.folder / "log").read_text().splitlines()]


@contextmanager
def running(folder, **options):
    with ExitStack() as stack:
        ledger = stack.enter_context(Ledger.open(folder / "memory", tenant="acme"))
        key = ledger.add_principal(Principal(unique("everything"), roles=ALL_ROLES))
        server = start_server(folder / "memory", tenant="acme", log_file=folder / "log", **options)
        url = stack.enter_context(server)
        http = httpx.Client(base_url=url, headers=bearer(key), trust_env=False, timeout=60)
        yield Service(url, folder, ledger, stack.enter_context(http))


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    with running(tmp_path_factory.mktemp("service")) as started:
        yield started
