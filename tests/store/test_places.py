import pytest

from memory_ledger import InvalidInputError, Ledger


@pytest.mark.parametrize("target", [":memory:", "sqlite:///a.db", "postgresql:/db", " ", None])
def test_what_is_not_meant_as_a_folder_does_not_become_one(target, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InvalidInputError, match="folder"):
        Ledger.open(target)
    assert list(tmp_path.iterdir()) == []
