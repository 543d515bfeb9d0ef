import os
import re
import shutil
import socket
import subprocess
import time

import hvac
import pytest
import requests

from memory_ledger import IntegrityError, InvalidInputError, UnavailableError, VaultRootKey

from ..store.cluster import lacking
from ..store.disk import texts
from .conftest import refused


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    program = shutil.which("vault") or lacking("needs Vault on PATH: run `make vault`")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    token, home = os.urandom(16).hex(), tmp_path_factory.mktemp("vault")
    command = [program, "server", "-dev", "-dev-no-store-token", f"-dev-listen-address={address}"]
    variables = {"HOME": str(home), "VAULT_DEV_ROOT_TOKEN_ID": token}
    with (home / "log").open("w") as log:
        process = subprocess.Popen(command, env=variables, stdout=log, stderr=log)
    with process, requests.Session() as session:
        try:
            while "Root Token" not in (home / "log").read_text():
                assert process.poll() is None, (home / "log").read_text()
                time.sleep(0.05)
            session.trust_env = False
            client = hvac.Client(f"http://{address}", token, session=session)
            client.sys.enable_secrets_engine("transit")
            client.unseal_key = re.search(r"Unseal Key: (\S+)", (home / "log").read_text())[1]
            yield client
        finally:
            process.terminate()


@pytest.fixture
def key(server, monkeypatch):
    """A new transit key's name. The token has only the rights that the guide lists."""
    name = f"key-{os.urandom(4).hex()}"
    server.secrets.transit.create_key(name)
    paths = [f"encrypt/{name}", f"decrypt/{name}"]
    paths += [f"keys/{name}/{verb}" for verb in ("rotate", "config", "trim")]
    rules = "".join(f'path "transit/{path}" {{ capabilities = ["update"] }}\n' for path in paths)
    server.sys.create_or_update_policy(name, rules)
    for variable in ("VAULT_NAMESPACE", "MEMORY_LEDGER_VAULT_TOKEN_FILE"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("VAULT_ADDR", server.url)
    monkeypatch.setenv(
        "VAULT_TOKEN", server.auth.token.create(policies=[name])["auth"]["client_token"]
    )
    return name


def test_retiring_a_version_ends_the_old_key_backups_for_good(local, key, server):
    local.place["root_key"] = f"vault:{key}"
    local.remember("ann", "Likes tea")
    for version in (2, 3):
        old = local.backup()
        with local.open() as running:
            local.rotate()
            running.session("bob").remember(f"Likes version {version}")
            local.backup()
            assert local.retire().old_root_destroyed
            assert local.retire().old_root_destroyed
            assert texts(running, "ann") == ["Likes tea"]
        restore = local.elsewhere(f"place-{version}").restore
        refused(IntegrityError, "wrong_root_key", restore, old, keys_from=old.keys)
    assert server.secrets.transit.read_key(key)["data"]["min_available_version"] == 3
    assert local.codes() == set()


def test_root_key_moves_from_a_file_to_vault_and_back(local, key):
    file = local.place["root_key"]
    local.remember("ann", "Likes tea")
    both = [file, VaultRootKey(key)]
    with local.open(root_key=both) as running:
        local.rotate(to=f"vault:transit/{key}")
        running.session("bob").remember("Likes jam")
    local.backup()
    assert local.retire(root_key=both).old_root_destroyed
    assert not file.exists()

    local.rotate(root_key=both, to=file)
    local.backup()
    assert not local.retire(root_key=both).old_root_destroyed
    assert local.texts("bob") == ["Likes jam"]


def test_sealed_vault_stops_opening_but_not_an_open_ledger(local, key, server):
    with local.open(root_key=f"vault:{key}") as running:
        server.sys.seal()
        try:
            error = refused(
                UnavailableError, "vault_unavailable", local.open, root_key=f"vault:{key}"
            )
            assert "sealed" in str(error)
            running.session("ann").remember("Likes tea")
            assert texts(running, "ann") == ["Likes tea"]
        finally:
            server.sys.submit_unseal_key(server.unseal_key)


def test_each_fault_has_its_own_error(key, server, tmp_path):
    wrapped = VaultRootKey(key).wrap(b"secret")
    (tmp_path / "token").write_text(server.token + "\n")
    as_root = {"token_file": tmp_path / "token"}
    assert VaultRootKey(key, **as_root).unwrap(wrapped) == b"secret"
    server.secrets.transit.create_key("another")
    refused(IntegrityError, "wrong_root_key", VaultRootKey("another", **as_root).unwrap, wrapped)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for code, provider in (
            ("vault_denied", VaultRootKey("another")),
            ("vault_denied", VaultRootKey(key, token="expired")),
            ("root_key_missing", VaultRootKey("absent", **as_root)),
            ("root_key_missing", VaultRootKey(key, mount="absent", **as_root)),
            (
                "vault_unavailable",
                VaultRootKey(key, url=f"http://127.0.0.1:{closed.getsockname()[1]}"),
            ),
        ):
            assert server.token not in str(
                refused(UnavailableError, code, provider.unwrap, wrapped)
            )


@pytest.mark.parametrize(
    "given",
    [{"key": "a/../b"}, {"mount": "../sys"}, {"url": "http://vault.invalid"}, {"url": None}],
)
def test_unsafe_settings_are_refused_before_any_call(given, monkeypatch):
    monkeypatch.delenv("VAULT_ADDR", raising=False)
    with pytest.raises(InvalidInputError):
        VaultRootKey(**{"key": "a", "url": "https://vault.invalid"} | given)
