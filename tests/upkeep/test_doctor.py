from datetime import UTC, datetime, timedelta

import pytest

from memory_ledger import Ledger, NotFoundError, doctor
from memory_ledger.keys.keyring import Keyring

from ..store.disk import contents, sql
from .conftest import refused


def test_sound_layout_has_no_finding_unless_one_server_holds_both_stores(store):
    store.remember("ann", "Likes tea")
    is_remote = isinstance(store.place["target"], str)
    assert store.codes() == ({"keys_beside_data"} if is_remote else set())


def test_default_layout_and_loose_modes_are_reported(tmp_path):
    refused(NotFoundError, "no_ledger", doctor, tmp_path)
    Ledger.open(tmp_path).close()
    (tmp_path / "keys" / "root.key").chmod(0o644)
    (tmp_path / "data").chmod(0o755)
    assert [(each.severity, each.code) for each in doctor(tmp_path)] == [
        ("error", "loose_file_mode"),
        ("warning", "keys_beside_data"),
        ("warning", "root_key_beside_stores"),
        ("warning", "loose_file_mode"),
    ]


def test_unfinished_erasure_is_reported_untouched_and_finished_by_the_next_start(
    local, monkeypatch
):
    local.remember("ann", "Likes tea")
    with monkeypatch.context() as patch, local.open() as ledger:
        patch.setattr(Keyring, "destroy", lambda *arguments: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            ledger.erase(subject="ann")
    before = contents(local.folder)
    assert local.codes() == {"erasure_unfinished"}
    assert contents(local.folder) == before
    local.open().close()
    assert local.codes() == set()


def test_checkpoint_that_lags_or_is_missing_is_reported(local):
    def in_a_minute():
        return datetime.now(UTC) + timedelta(minutes=1)

    local.open().close()
    path = local.place["keys"] / "keys.db"
    [(first,)] = sql(path, "SELECT note FROM checkpoints")
    memory = local.remember("ann", "Likes tea")
    assert local.codes(clock=in_a_minute) == set()
    sql(path, "UPDATE checkpoints SET note = ?", first)
    assert local.codes(clock=lambda: memory.observed_at) == set()
    assert local.codes(clock=in_a_minute) == {"checkpoint_old"}
    sql(path, "UPDATE checkpoints SET note = ''")
    assert local.codes() == {"checkpoint_missing"}
    with local.open() as ledger:
        ledger.checkpoint()
    assert local.codes(clock=in_a_minute) == set()
