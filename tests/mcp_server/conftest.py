"""One ledger, one process on stdio and one on HTTP, for all of these tests."""

import os
from contextlib import ExitStack

import pytest
from anyio.from_thread import start_blocking_portal

from memory_ledger import Ledger, Principal

from .hosts import headers, hosting, listening, over_http, over_stdio


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("mcp")


@pytest.fixture(scope="package")
def ledger(folder):
    with Ledger.open(folder / "memory") as ledger:
        rule = {"arguments": {"card": {"key": "card"}}}
        ledger.set_policy(data={"trusted_tools": ["crm"], "actions": {"refund": rule}})
        yield ledger


@pytest.fixture(scope="package")
def app_key(ledger):
    return ledger.add_principal(Principal("app", roles=["application"]))


@pytest.fixture(scope="package")
def log(folder):
    with (folder / "stderr").open("a") as file:
        yield file
    said = (folder / "stderr").read_text()
    assert all(line.startswith("warning: mcp.") for line in said.splitlines()), said


@pytest.fixture(scope="package")
def portal():
    with start_blocking_portal() as portal:
        yield portal


@pytest.fixture(scope="package")
def url(folder, ledger, log):
    with listening(log, "--ledger", folder / "memory", "mcp", "--allow-host", "mem.test") as url:
        yield url


@pytest.fixture(scope="package")
def stdio(folder, ledger, app_key, log, portal):
    words = "--ledger", folder / "memory", "mcp", "--user", "alice", "--principal", "app"
    with hosting(portal, over_stdio(log, *words)) as host:
        yield host


@pytest.fixture
def user():
    return f"用户-{os.urandom(4).hex()}"


@pytest.fixture
def connect(portal, url):
    with ExitStack() as opened:
        yield lambda key, user=None, session=None, **options: opened.enter_context(
            hosting(portal, over_http(url, headers(key, user, session)), **options)
        )


@pytest.fixture
def host(request, ledger, app_key, user):
    """On HTTP, unless a test asks otherwise. `app` is the application's own way to its user."""
    way = getattr(request, "param", "http")
    if way == "stdio":
        host, user = request.getfixturevalue("stdio"), "alice"
        host.reset_context()
    else:
        mode = "legacy" if way == "http-handshake" else "auto"
        host = request.getfixturevalue("connect")(app_key, user, mode=mode)
    host.app = ledger.session(user)
    return host
