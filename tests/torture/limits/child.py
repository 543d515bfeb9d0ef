"""A process that runs trials under the kernel's caps, one after another, as they are named."""

import json
import subprocess
import sys
import traceback
from pathlib import Path

from memory_ledger import Ledger, LedgerError
from tests.torture.caps import cpu_cap, memory_cap

from .trials import TRIALS


class Child:
    """Starts anew if a trial kills it."""

    def __init__(self, make_folder):
        self._make_folder = make_folder
        self._process = None
        self.trials = 0

    def run(self, name):
        """Gives "works", "killed" or the error's class, and a message."""
        self.trials += 1
        if self._process is None:
            command = [sys.executable, "-m", __name__, self._make_folder()]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            root = Path(__file__).parents[3]
            self._process = subprocess.Popen(command, cwd=root, text=True, **pipes)
        print(name, file=self._process.stdin, flush=True)
        if answer := self._process.stdout.readline():
            return json.loads(answer)
        return "killed", f"status {self.close()}"

    def close(self):
        if process := self._process:
            self._process = None
            process.kill()
            process.communicate()
            return process.returncode
        return None


def _run(trial, ledger, user):
    value, chat = trial.make(), ledger.session(user)
    try:
        with memory_cap(trial.mebibytes), cpu_cap(trial.seconds):
            trial.call(ledger, chat, value)
    except LedgerError as error:
        return type(error).__name__, str(error)
    except Exception as error:
        return type(error).__name__, traceback.format_exc(-4)[-600:]
    return "works", ""


def main():
    with Ledger.open(sys.argv[1]) as ledger:
        # The policy engine reserves gigabytes of addresses when it starts, and numpy many too.
        chat = ledger.session("first")
        chat.ingest([{"role": "user", "content": "I am vegan."}])
        chat.search("vegan")
        for number, name in enumerate(sys.stdin):
            print(json.dumps(_run(TRIALS[name.strip()], ledger, f"user-{number}")), flush=True)


if __name__ == "__main__":
    main()
