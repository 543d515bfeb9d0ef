"""The share of a LoCoMo question's evidence turns that `search` puts in its top 10."""

from collections.abc import Sequence
from dataclasses import dataclass

from memory_ledger import Ledger

from ..tables import mean, table
from .datasets import CATEGORIES, EVIDENCE_NOTE, Conversation

LIMIT = 10


@dataclass(frozen=True)
class Score:
    split: str
    category: int
    recall: float


def store(ledger: Ledger, conversation: Conversation, *, bare: bool = False) -> dict[str, str]:
    """Records every turn, and returns each turn's memory id. The ledger never sees a turn's id.

    `bare` withholds the structure: one session for the whole conversation, and no times.
    """
    ids = {}
    for number, chat in enumerate(conversation.chats):
        session = ledger.session(conversation.name, id="chat" if bare else f"chat-{number}")
        when = None if bare else chat.time
        with session.transaction() as transaction:
            for turn in chat.turns:
                ids[turn.id] = transaction.record(turn.line, source="user", observed_at=when).id
    return ids


def measure(ledger: Ledger, conversation: Conversation, ids: dict[str, str]) -> list[Score]:
    scores = []
    for question in conversation.questions:
        hits = ledger.session(conversation.name).search(question.text, limit=LIMIT)
        found = {hit.memory.id for hit in hits[:LIMIT]}
        recall = sum(ids[turn] in found for turn in question.evidence) / len(question.evidence)
        scores.append(Score(conversation.split, question.category, recall))
    return scores


def report(ledger: Ledger, conversations: Sequence[Conversation], *, bare: bool) -> str:
    scores = [
        score
        for conversation in conversations
        for score in measure(ledger, conversation, store(ledger, conversation, bare=bare))
    ]
    groups: dict[str, list[Score]] = {}
    for score in scores:
        groups.setdefault(score.split, []).append(score)
    if len(groups) > 1:
        groups["all"] = scores
    rows = [
        [
            name,
            len(group),
            mean([score.recall for score in group]),
            *(mean([s.recall for s in group if s.category == number]) for number in CATEGORIES),
        ]
        for name, group in groups.items()
    ]
    structure = "one session and no times" if bare else "sessions and their times"
    title = f"LoCoMo with {structure}: mean share of evidence turns in the top {LIMIT}"
    header = ["Conversations", "Questions", "All", *(f"{n} {c}" for n, c in CATEGORIES.items())]
    unscored = sum(conversation.unscored for conversation in conversations)
    return f"{table(title, header, rows)}\n\n{EVIDENCE_NOTE} Not scored: {unscored}."
