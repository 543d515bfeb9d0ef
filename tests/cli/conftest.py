import io
import json
import os
import sys
from dataclasses import dataclass

import pytest

from memory_ledger.api.cli import main
from tests.policy.conftest import opa

__all__ = ["opa"]


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def code(self):
        assert self.out == ""
        return json.loads(self.err)["error"]["code"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, with none of the developer's variables."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith("MEMORY_LEDGER_") or name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
            monkeypatch.delenv(name)

    def run_one(*words, stdin="", status=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        result = Result(main(words), *capsys.readouterr())
        assert result.status == status, result
        return result

    return run_one


@pytest.fixture
def remember(run):
    """Stores a memory and gives its id."""
    return lambda *words: run("remember", *words, "--json").json["id"]
