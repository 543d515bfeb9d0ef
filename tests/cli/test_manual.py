import os
import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def run_page(name):
    """A page's shell sessions run in order, as one script that stops at the first failure."""
    blocks = re.findall(r"^```sh\n(.*?)^```", (DOCS / name).read_text(), re.DOTALL | re.MULTILINE)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-euo", "pipefail", "-c", "\n".join(blocks)]
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_command_line_sessions_run_as_written(run):
    shown = run_page("command-line.md")
    for outcome in ("Allowed: pay_rent", "The receipt verifies", "derived from", "Compensated"):
        assert outcome in shown
    assert run("list", "-u", "alice", "--state", "all", "--json").json == []


def test_the_custom_policy_denies_as_written(opa, run):
    shown = run_page("policies.md")
    assert "This action is frozen for now." in shown
    assert shown.endswith("status 1\n")
