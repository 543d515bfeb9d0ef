import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from memory_ledger.api.cli import main
from memory_ledger.api.cli.contents import Contents

DOCS = Path(__file__).parents[2] / "docs"
# A real shell reads the page, but hands each command to this process: a new interpreter for
# each would take most of the suite's time.
BRIDGE = r"""
exec 3>&1 4<&0 >shown
memory-ledger() {
    printf '%s\0' "${MEMORY_LEDGER_USER:-default}" "$@" >words
    echo >&3
    read -r status <&4
    cat printed
    return "$status"
}
"""


@pytest.fixture
def run_page(run, capsys, monkeypatch):
    """A page's shell sessions run in order, as one script that stops at the first failure."""

    def run_one(name):
        blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", (DOCS / name).read_text())
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        command = ["bash", "-euo", "pipefail", "-c", "\n".join([BRIDGE, *blocks])]
        notes = ""
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
            for _ in shell.stdout:
                user, *words = Path("words").read_text().split("\0")[:-1]
                monkeypatch.setenv("MEMORY_LEDGER_USER", user)
                status = main(words)
                printed, notes = capsys.readouterr()
                Path("printed").write_text(printed)
                shell.stdin.write(b"%d\n" % status)
                shell.stdin.flush()
        assert shell.returncode == 0, notes
        return Path("shown").read_text()

    return run_one


def test_the_command_line_sessions_run_as_written(run, run_page):
    shown = run_page("command-line.md")
    for outcome in ("Allowed: pay_rent", "The receipt verifies", "derived from", "Compensated"):
        assert outcome in shown
    assert run("list", "-u", "alice", "--state", "all", "--json").json == []


def test_the_manual_lists_every_command():
    section = (DOCS / "command-line.md").read_text().partition("## Commands\n\n")[2]
    listed = re.findall("`(.*?)`", section.partition("\n\n")[0])
    assert sorted(listed) == sorted(Contents().commands)


def test_the_custom_policy_denies_as_written(opa, run_page):
    shown = run_page("policies.md")
    assert "This action is frozen for now." in shown
    assert shown.endswith("status 1\n")
