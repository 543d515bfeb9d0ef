import subprocess
import sys

from memory_ledger import Ledger

READ_AND_DIE = """
import os, sys
from memory_ledger import Ledger
Ledger.open(sys.argv[1]).session("alice", id="chat").get(sys.argv[2])
os._exit(0)
"""


def test_read_by_a_process_that_never_closed_the_ledger_was_seen(tmp_path):
    with Ledger.open(tmp_path) as ledger:
        page = ledger.session("alice").record("Offer XK-4471-9920", source="external:web")
        chat = ledger.session("alice", id="chat")
        assert chat.remember("Before").trust == "agent"
        subprocess.run([sys.executable, "-c", READ_AND_DIE, tmp_path, page.id], check=True)
        after = chat.remember("Use XK-4471-9920")
        assert (after.trust, after.copied_from) == ("external", (page.id,))
