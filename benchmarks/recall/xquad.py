"""How often `search` puts an XQuAD question's own paragraph in its top 5."""

from collections.abc import Mapping, Sequence

from memory_ledger import Ledger

from ..tables import mean, table
from .datasets import Paragraph

LIMIT = 5


def store(ledger: Ledger, user: str, paragraphs: Sequence[Paragraph]) -> list[str]:
    """Each paragraph has a session of its own, so none is helped by its article's others."""
    return [ledger.session(user).record(p.text, source="user").id for p in paragraphs]


def measure(
    ledger: Ledger, user: str, ids: Sequence[str], asked: Sequence[Paragraph]
) -> list[bool]:
    return [
        any(hit.memory.id == id for hit in ledger.session(user).search(question, limit=LIMIT))
        for id, paragraph in zip(ids, asked, strict=True)
        for question in paragraph.questions
    ]


def report(ledger: Ledger, paragraphs: Mapping[str, list[Paragraph]], *, across: bool) -> str:
    rows = []
    for stored in paragraphs:
        # A user to a language: a question cannot find the paragraph's translation instead.
        ids = store(ledger, stored, paragraphs[stored])
        for asked in paragraphs if across else [stored]:
            found = measure(ledger, stored, ids, paragraphs[asked])
            rows.append([asked, stored, len(ids), len(found), mean(found)])
    header = ["Asked in", "Stored in", "Paragraphs", "Questions", f"Recall@{LIMIT}"]
    return table("XQuAD: paragraph recall", header, rows)
