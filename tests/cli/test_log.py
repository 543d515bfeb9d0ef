import sqlite3
from contextlib import closing


def test_the_log_grows_past_a_saved_checkpoint(run):
    run("init")
    saved = [run("checkpoint").out, run("checkpoint", "--json").out]
    run("remember", "Likes tea")
    for note in saved:
        assert "extends" in run("verify", "--checkpoint", "-", stdin=note).out
    assert [entry["operation"] for entry in run("log", "--json").json] == ["create", "write"]
    assert [entry["index"] for entry in run("log", "-n", "1", "--json").json] == [1]
    assert "write" in run("log", "--start", "1").out
    run("--ledger", "other", "init")
    run("--ledger", "other", "verify", "--checkpoint", "-", stdin=saved[0], status=1)


def test_verify_names_an_edited_entry(run):
    run("remember", "Likes tea")
    run("remember", "Likes jam")
    with closing(sqlite3.connect("memory/data/ledger.db")) as database, database:
        database.execute("UPDATE entries SET signature = zeroblob(64) WHERE entry = 1")
    assert "first bad entry is 1" in run("verify", status=1).out
    assert run("verify", "--json", status=1).json["ok"] is False
