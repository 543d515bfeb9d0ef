import json
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

PROGRAM = "import sys; from memory_ledger.api.cli import main; sys.exit(main())"


def test_a_principal_is_added_listed_and_revoked_in_the_log(run):
    run("init")
    key = run("principal", "add", "bot", "--role", "agent", "--user", "ann").out.strip()
    [entry] = run("principal", "list", "--json").json
    assert (entry["principal"]["users"], entry["revoked"]) == (["ann"], False)
    assert run("principal", "add", "bot", "--role", "admin", "--json", status=1).code
    run("principal", "revoke", "bot")
    shown = run("principal", "list").out
    assert "bot  revoked" in shown
    assert key not in shown
    assert len(run("log", "--json").json) == 3


@pytest.mark.parametrize("roles", [[], ["--role", "owner"], ["--role", "amdin"]])
def test_a_principal_needs_a_real_role(run, roles):
    run("init")
    run("principal", "add", "bot", *roles, status=2)
    assert run("principal", "list", "--json").json == []


def test_serve_finds_each_tenant_in_its_place_and_stops_cleanly(run):
    keys = {}
    for folder, tenant in (("memory", "default"), ("north", "acme")):
        place = "--ledger", folder, "--tenant", tenant
        run(*place, "init")
        keys[tenant] = run(*place, "principal", "add", tenant + "-bot", "--role", "agent").out
    Path("server.toml").write_text('[tenants.acme]\nledger = "north"')
    words = ["serve", "--port", "0", "--config", "server.toml", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", PROGRAM, *words], **pipes) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            assert url.startswith("http://127.0.0.1:")
            for tenant, key in keys.items():
                headers = {"Authorization": f"Bearer {key.strip()}"}
                answer = httpx.get(f"{url}/v1/me", headers=headers, trust_env=False, timeout=60)
                assert answer.json()["name"] == f"{tenant}-bot"
        finally:
            server.send_signal(signal.SIGINT)
        lines = [json.loads(line) for line in server.communicate()[1].splitlines()]
    assert (server.returncode, lines[-1]["ledgers_closed"]) == (0, 2)


@pytest.mark.parametrize(
    "text",
    [
        "not toml",
        "prot = 1",
        "[limits]\nthreads = 0",
        'embedder = "json:absent"',
        'embedder = "json"',
        '[oidc]\nissuer = "a"\njwks_url = "https://a.example"',
        '[oidc]\nissuer = "a"\naudience = "b"\njwks_url = "http://a.example"',
        '[tenants.a]\nledger = "postgresql://localhost/a"',
        '[opa]\nurl = "http://localhost"\ntoken_file = "absent"',
    ],
)
def test_a_mistake_in_the_configuration_stops_serve(run, text):
    Path("server.toml").write_text(text)
    assert run("serve", "--config", "server.toml", "--json", status=2).code == "invalid_config"


def test_a_port_in_use_is_explained(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert run("serve", "--port", port, "--json", status=1).code == "cannot_listen"


def test_a_policy_server_that_is_down_allows_nothing(run):
    run("init")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert "OPA" in run("--policy", url, "authorize", "pay", status=1).err
