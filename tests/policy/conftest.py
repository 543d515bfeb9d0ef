import os
import shutil
from importlib import resources

import pytest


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
