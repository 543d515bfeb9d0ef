import os
import subprocess
import sys

import pytest

from memory_ledger import Ledger

PROGRAM = "import sys; from memory_ledger.api.cli import main; sys.exit(main())"


@pytest.mark.parametrize(
    "command",
    ["list", "search a", "history k", "authorize a", "erase --subject a -y", "log", "checkpoint",
     "verify", "verify-receipt -", "explain a", "review list", "review approve a",
     "review reject a",
     "revoke a --reason b", "correct a b", "pause a", "resume a", "stale", "renew a", "rule list",
     "reset-context --session a", "decision show a", "decision confirm a", "decision use a b",
     "decision complete a --evidence b", "decision replay a", "compensation list",
     "compensation close a --evidence b", "policy show", "policy load --shipped"],
)  # fmt: skip
def test_a_command_that_needs_a_ledger_creates_none(run, tmp_path, command):
    assert run(*command.split(), "--json", status=1).code == "no_ledger"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "words",
    [
        ["nonsense"],
        ["search"],
        ["list", "--limit", "0"],
        ["list", "--state", "erased"],
        ["list", "--where", "[" * 100_000],
        ["remember", "a", "--metadata", "[]"],
        ["remember", "a", "--expires-at", "2030-01-01T10:00"],
        ["remember", "a", "--kind", "event", "--key", "k"],
        ["authorize", "a", '{"to": 1, "to": 2}'],
        ["authorize", "a", '{"to": 1}', "--arg", "to=2"],
        ["authorize", "a", "--arg", "to"],
        ["remember", "a", "--kind", "rule"],
        ["review"],
        ["revoke", "a"],
        ["reset-context"],
        ["rule", "add", "--when", "a"],
        ["policy", "load"],
        ["policy", "load", "absent"],
        ["policy", "load", ".", "--shipped"],
        ["policy", "check", "absent"],
        ["erase", "--yes"],
        ["verify", "--checkpoint", "absent"],
        ["import", "absent"],
    ],
)
def test_a_mistake_is_one_json_error_and_leaves_nothing(run, tmp_path, words):
    assert run("--json", *words, status=2).code
    assert not list(tmp_path.iterdir())


def test_a_misplaced_global_option_is_explained(run):
    assert "before the command" in run("list", "--ledger", "x", status=2).err


def test_json_is_asked_for_before_or_after_the_command_or_by_variable(run, monkeypatch):
    run("init")
    assert run("--json", "list").json == run("list", "--json").json == []
    monkeypatch.setenv("MEMORY_LEDGER_JSON", "1")
    assert run("list").json == []
    assert run("nonsense", status=2).code == "usage"


def test_variables_set_options_and_options_win(run, monkeypatch, tmp_path):
    for name, value in {"LEDGER": "a", "KEYS": "b", "ROOT_KEY": "c", "USER": "ann"}.items():
        monkeypatch.setenv(f"MEMORY_LEDGER_{name}", value)
    assert run("remember", "tea", "--json").json["user"] == "ann"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b", "c"]
    assert run("list", "-u", "bob", "--json").json == []
    assert run("--tenant", "other", "list", "--json", status=1).code == "no_ledger"


def test_no_variable_chooses_what_is_erased_or_written(run, monkeypatch):
    for name, value in {"SUBJECT": "default", "KEY": "a secret meant for something else"}.items():
        monkeypatch.setenv(f"MEMORY_LEDGER_{name}", value)
    assert run("remember", "tea", "--json").json["key"] is None
    run("erase", "--yes", status=2)
    assert len(run("list", "--json").json) == 1


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_closed_pipe_is_quiet(run, options):
    run("init")
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-c", PROGRAM, "log", *options]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_ctrl_c_is_quiet(run, monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(Ledger, "open", interrupt)
    assert run("list", status=130).err.strip() == ""
