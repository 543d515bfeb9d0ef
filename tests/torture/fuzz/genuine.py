"""A small ledger, and the genuine documents that the fuzzers start from."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from unittest.mock import patch

from memory_ledger import Ledger, Principal

from .fuzzing import MARK

NOW = datetime(2026, 3, 1, 9, tzinfo=UTC)
USER = f"ann-{MARK}"


@dataclass
class Genuine:
    folder: Path
    key: str
    api_key: str
    checkpoints: list[str]
    receipts: list[str]
    disclosures: list[str]
    bundle: str
    export: str
    markdown: str
    memory: str
    """The id of one from which others are derived."""

    def open(self, **given):
        return Ledger.open(self.folder / "memory", clock=lambda: NOW, **given)


def make_genuine(folder):
    """Its keys and ids come from a seed, so that a failing input can be made again."""
    seeded = Random(0).randbytes
    with (
        patch.object(os, "urandom", seeded),
        patch("random._urandom", seeded),
        Ledger.open(folder / "memory", clock=lambda: NOW) as ledger,
    ):
        api_key = ledger.add_principal(Principal("bot", roles=["agent"]))
        checkpoints, ids = [ledger.checkpoint()], _write_history(ledger)
        receipts = []
        for user in ("bob", "eve"):
            ledger.session(user).remember(f"{user} {MARK}", source="user")
            receipts.append(ledger.erase(subject=user, reason="gdpr-17", reference="R1").to_json())
            checkpoints.append(ledger.checkpoint())
        disclosures = [ledger.evidence.disclose(id).to_json() for id in ids]
        pages = (
            ledger.evidence.export_page(disclose=ids),
            ledger.export_page(format="jsonl"),
            ledger.export_page(format="markdown"),
        )
        texts = [page[0] for page in pages]
        key = ledger.verifier_key
        return Genuine(folder, key, api_key, checkpoints, receipts, disclosures, *texts, ids[0])


def _write_history(ledger):
    chat = ledger.session(USER, agent="helper", id="chat", task="trip", group="family")
    with chat.transaction() as tx:
        said = tx.record(f"I live in Oslo {MARK}", source="user", metadata={"n": 1, "to": [MARK]})
        city = tx.remember(f"Oslo {MARK}", key="city", derived_from=[said.id], pinned=True)
        tx.remember(f"Gym {MARK}", key="gym", derived_from=[city.id], subjects=["cy"])
        page = tx.remember(f"网页 {MARK}", source="external:web")
        tx.remember(f"Ours {MARK}", source="user", applies_to="group", metadata={"n": 2.5})
    chat.add_rule(when="city", then="gym", becomes=f"None {MARK}", source="user")
    chat.remember(f"Rome {MARK}", key="city", source="user", expires_at=NOW + timedelta(days=9999))
    chat.revoke(page.id, reason=MARK, poisoned=True)
    chat.reset_context()
    task = chat.tasks.start(f"Move {MARK}", steps=["Pack", {"text": "Pay", "action": "pay"}])
    chat.tasks.observe(task.id, f"Packed {MARK}", source="user")
    chat.compact([{"role": "user", "content": MARK}], summary=f"Talked {MARK}")
    return [said.id, city.id]
