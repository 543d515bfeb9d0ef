import pytest


@pytest.fixture
def folder(tmp_path):
    """Where `open_ledger` keeps its files."""
    return tmp_path / "memory"
