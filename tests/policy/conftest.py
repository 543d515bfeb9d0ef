import os
import shutil
from importlib import resources

import pytest

from .servers import OpaProcess


@pytest.fixture(scope="session")
def opa():
    path = shutil.which("opa")
    if path is None:
        if os.environ.get("CI") == "true":
            pytest.fail("CI must have opa on PATH")
        pytest.skip("opa is not on PATH")
    return path


@pytest.fixture
def policy_folder(tmp_path):
    """A copy of the shipped Rego."""
    folder = tmp_path / "my policies"
    folder.mkdir()
    for source in resources.files("memory_ledger.policies").iterdir():
        if source.name.endswith(".rego"):
            (folder / source.name).write_bytes(source.read_bytes())
    return folder


@pytest.fixture
def start_opa(opa):
    pytest.importorskip("opa_client")
    started = []

    def start(*arguments):
        started.append(OpaProcess(opa, *arguments))
        return started[-1]

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def server(start_opa, policy_folder):
    """An OPA server with the shipped Rego."""
    return start_opa(policy_folder)
