import shutil

import pytest

from memory_ledger import IntegrityError, InvalidInputError, Ledger, LedgerError

from ..store.disk import KEYS, ROOT, contents, copy, sql, texts


@pytest.fixture
def memory(open_ledger):
    with open_ledger() as ledger:
        return ledger.session("ann").remember("Likes tea")


@pytest.fixture
def refusal(memory, open_ledger, tmp_path):
    """The code that opening fails with, having changed no file."""

    def attempt(**options):
        before = contents(tmp_path)
        with pytest.raises(LedgerError) as caught:
            open_ledger(**options)
        assert contents(tmp_path) == before
        return caught.value.code

    return attempt


@pytest.mark.parametrize("tenant", ["default", "new"])
class TestNoNewKeys:
    def test_when_the_key_folder_is_missing(self, refusal, folder, tenant):
        shutil.rmtree(folder / "keys")
        assert refusal(tenant=tenant) == "keys_missing"

    def test_when_the_key_store_is_empty(self, refusal, folder, tenant):
        (folder / KEYS).write_bytes(b"")
        assert refusal(tenant=tenant) == "keys_missing"

    def test_when_the_root_key_is_missing(self, refusal, folder, tenant):
        (folder / ROOT).unlink()
        assert refusal(tenant=tenant) == "root_key_missing"

    @pytest.mark.parametrize("content", ["", "ab" * 32, "ab" * 20, "not hex"])
    def test_when_the_root_key_is_wrong(self, refusal, folder, tenant, content):
        (folder / ROOT).write_text(content)
        assert refusal(tenant=tenant) == "wrong_root_key"

    @pytest.mark.parametrize("owner", ["default", "stranger"])
    def test_when_the_key_store_is_another_ledgers(self, refusal, tmp_path, tenant, owner):
        Ledger.open(tmp_path / "other", tenant=owner).close()
        code = refusal(tenant=tenant, keys=tmp_path / "other/keys")
        assert code in ("bad_signature", "keys_missing")


def test_second_tenant_gets_its_own_keys(memory, open_ledger):
    first, second = open_ledger(), open_ledger(tenant="second")
    assert first.verifier_key != second.verifier_key
    assert (texts(first, "ann"), texts(second, "ann")) == (["Likes tea"], [])


def test_keys_inside_the_data_folder_are_refused(open_ledger, folder):
    with pytest.raises(InvalidInputError, match="outside data/"):
        open_ledger(keys=folder / "data/keys")


def test_root_key_given_as_bytes_is_in_no_file(open_ledger, folder):
    secret = bytes(range(100, 132))
    open_ledger(root_key=secret).session("ann").remember("Likes tea")
    assert texts(open_ledger(root_key=secret), "ann") == ["Likes tea"]
    assert not (folder / ROOT).exists()
    assert secret not in b"".join(contents(folder).values())


@pytest.mark.parametrize("signature", [None, bytes(64), b"", "text", 7])
def test_lost_key_cannot_pose_as_an_erasure(memory, open_ledger, folder, signature):
    if signature is not None:
        forge = "INSERT INTO tombstones SELECT tenant, id, 1, ? FROM keys WHERE id = ?"
        sql(folder / KEYS, forge, signature, memory.id)
    sql(folder / KEYS, "DELETE FROM keys WHERE id = ?", memory.id)
    with pytest.raises(IntegrityError) as caught:
        texts(open_ledger(), "ann")
    assert caught.value.code == "key_missing"
    first = open_ledger().verify().problems[0]
    assert (first.code, first.entry) == ("key_missing", 1)


def test_key_store_from_before_an_erasure_opens_nothing(memory, open_ledger, folder, tmp_path):
    copy(folder / "keys", tmp_path / "old")
    with open_ledger() as ledger:
        ledger.erase(subject="ann")
    ledger = open_ledger(keys=tmp_path / "old")
    assert texts(ledger, "ann") == []
    assert "erasure_undone" in {problem.code for problem in ledger.verify().problems}
