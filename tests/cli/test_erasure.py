import json
import shutil

import pytest

from memory_ledger import Ledger
from memory_ledger.api.cli import erasure

ERASE = ("erase", "--subject", "default")


@pytest.fixture
def memory(run):
    return run("remember", "Likes tea", "--json").json


@pytest.mark.parametrize("answer", ["", "\n", "no\n"])
def test_nothing_is_erased_without_a_yes(run, memory, tmp_path, monkeypatch, answer):
    monkeypatch.setenv("MEMORY_LEDGER_YES", "1")
    assert memory["id"] in run(*ERASE, "--receipt", "r", stdin=answer, status=1).err
    assert run("list", "--json").json == [memory]
    assert not (tmp_path / "r").exists()


def test_nothing_is_erased_if_the_receipt_has_nowhere_to_go(run, memory, tmp_path):
    (tmp_path / "old").write_text("an earlier receipt")
    for path, code in (("absent/r", "unwritable_file"), ("old", "file_exists")):
        assert run(*ERASE, "-y", "--receipt", path, "--json", status=2).code == code
    assert (tmp_path / "old").read_text() == "an earlier receipt"
    assert run("list", "--json").json == [memory]


def test_a_write_during_the_question_stops_the_erasure(run, memory, monkeypatch):
    def write_meanwhile():
        with Ledger.open("memory") as other:
            other.session("default").remember("Likes jam")

    monkeypatch.setattr(erasure, "_ask", write_meanwhile)
    assert "selection_changed" in run(*ERASE, status=1).err
    assert len(run("list", "--json").json) == 2


def test_a_receipt_that_is_not_saved_is_printed(run, memory):
    printed = run("erase", "--memory", memory["id"], stdin="y\n").out
    assert run("verify-receipt", "-", "--json", stdin=printed).json["erased"] == 1


def test_a_receipt_verifies_offline_and_a_forgery_does_not(run, memory, tmp_path):
    key = run("init").out
    (tmp_path / "key").write_text(key)
    receipt = run(*ERASE, "-y", "--reference", "DSR-1", "--receipt", "r", "--json").json
    assert run("list", "--json").json == []
    shutil.rmtree(tmp_path / "memory")
    for given in (key.strip(), "key"):
        assert "DSR-1" in run("verify-receipt", "r", "--key", given).out
    forged = json.dumps(receipt | {"erased": 2})
    refused = run("verify-receipt", "-", "--key", "key", "--json", stdin=forged, status=1)
    assert refused.code == "bad_receipt"
