"""What `context` costs on LoCoMo and how much evidence it holds, beside the whole history."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from memory_ledger import Context, Ledger, Memory, count_tokens

from ..tables import mean, table
from .datasets import EVIDENCE_NOTE, Conversation
from .locomo import store

BUDGETS = (500, 1_000, 2_000, 4_000)


class OverBudgetError(Exception):
    pass


@dataclass(frozen=True)
class Score:
    tokens: int
    coverage: float


def checked_context(ledger: Ledger, user: str, query: str, budget: int) -> Context:
    """From a new session. The text is counted afresh, in case `tokens` is what is wrong."""
    context = ledger.session(user).context(query, budget=budget)
    tokens = max(context.tokens, count_tokens(context.text))
    if tokens > budget:
        raise OverBudgetError(f"a context has {tokens:,} tokens, and its budget is {budget:,}")
    return context


def shown(context: Context) -> list[Memory]:
    """The memories whose whole text the model would read. A context marks where a text runs on
    to another line, so each line is looked for by itself."""
    return [
        memory
        for memory in context.memories
        if all(line.strip() in context.text for line in memory.text.splitlines())
    ]


def measure(
    ledger: Ledger, conversation: Conversation, ids: dict[str, str], budget: int
) -> list[Score]:
    scores = []
    for question in conversation.questions:
        context = checked_context(ledger, conversation.name, question.text, budget)
        found = {memory.id for memory in shown(context)}
        coverage = sum(ids[turn] in found for turn in question.evidence) / len(question.evidence)
        scores.append(Score(count_tokens(context.text), coverage))
    return scores


def whole_history(conversation: Conversation) -> list[Score]:
    """The plain transcript, with one date to a chat session and no ids, for every question."""
    transcript = "\n".join(
        line
        for chat in conversation.chats
        for line in [f"{chat.time:%Y-%m-%d}", *(turn.line for turn in chat.turns)]
    )
    return [Score(count_tokens(transcript), 1.0)] * len(conversation.questions)


def report(ledger: Ledger, conversations: Sequence[Conversation]) -> str:
    stored = [(conversation, store(ledger, conversation)) for conversation in conversations]
    whole = [score for conversation in conversations for score in whole_history(conversation)]
    whole_tokens = fmean(score.tokens for score in whole)

    def row(name: str, scores: list[Score]) -> list[str]:
        tokens = [score.tokens for score in scores]
        return [
            name,
            f"{fmean(tokens):,.0f}",
            f"{max(tokens):,}",
            f"{fmean(tokens) / whole_tokens:.1%}",
            mean([score.coverage for score in scores]),
        ]

    rows = [
        row(f"budget {budget:,}", [s for c, ids in stored for s in measure(ledger, c, ids, budget)])
        for budget in BUDGETS
    ]
    header = ["Prompt", "Mean tokens", "Most tokens", "Of the history", "Evidence coverage"]
    title = f"`context` on LoCoMo: {len(conversations)} conversations, {len(whole)} questions"
    return f"{table(title, header, [*rows, row('whole history', whole)])}\n\n{EVIDENCE_NOTE}"
