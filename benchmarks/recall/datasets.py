"""Reads LoCoMo, XQuAD and MemoryBank as published, and our model-labelled standing-fact cases."""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

_BENCHMARKS = Path(__file__).resolve().parents[1]
DATA = _BENCHMARKS.parents[1] / "shared" / "data"
CASES = _BENCHMARKS / "cases"

LANGUAGES = ("en", "zh")
SPLITS = {"tuning": slice(0, 3), "held-out": slice(3, 5), "all": slice(0, 5)}
# Category 5 asks about what was never said, so it has no evidence to find.
CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}

EVIDENCE_NOTE = (
    "Evidence ids: a stray separator is mended (`D8:6; D9:17` is two ids, `D:11:26` is `D11:26`), "
    "an id that names no turn is dropped, and a question left with no evidence is not scored."
)


@dataclass(frozen=True)
class Turn:
    id: str
    speaker: str
    text: str

    @property
    def line(self) -> str:
        return f"{self.speaker}: {self.text}"


@dataclass(frozen=True)
class Chat:
    time: datetime
    turns: list[Turn]


@dataclass(frozen=True)
class Question:
    text: str
    category: int
    evidence: frozenset[str]


@dataclass(frozen=True)
class Conversation:
    name: str
    split: str
    chats: list[Chat]
    questions: list[Question]
    unscored: int
    """Questions in categories 1 to 4 that have no usable evidence."""

    @property
    def turns(self) -> list[Turn]:
        return [turn for chat in self.chats for turn in chat.turns]


@dataclass(frozen=True)
class Paragraph:
    text: str
    questions: list[str]


@dataclass(frozen=True)
class Case:
    fact: str
    question: str
    topic: str


def evidence_ids(labels: Iterable[str], turn_ids: Collection[str]) -> frozenset[str]:
    pairs = re.findall(r"D:?(\d+):(\d+)", " ".join(labels))
    return frozenset(f"D{int(chat)}:{int(turn)}" for chat, turn in pairs).intersection(turn_ids)


def locomo(data: Path, split: str) -> list[Conversation]:
    samples = _read(data / "locomo" / "locomo5.json")
    return [
        _conversation(sample, "tuning" if number < SPLITS["tuning"].stop else "held-out")
        for number, sample in enumerate(samples)
    ][SPLITS[split]]


def xquad(data: Path, language: str) -> list[Paragraph]:
    """The paragraphs come in the same order in every language."""
    return [
        Paragraph(paragraph["context"], [qa["question"] for qa in paragraph["qas"]])
        for article in _read(data / "xquad" / f"xquad.{language}.json")["data"]
        for paragraph in article["paragraphs"]
    ]


def memorybank(data: Path) -> dict[str, list[tuple[str, str]]]:
    """Each user's messages, each with the assistant's reply."""
    return {
        name.strip(): [
            (exchange["query"], exchange["response"])
            for day in person["history"].values()
            for exchange in day
        ]
        for name, person in _read(data / "memorybank" / "memory_bank_cn.json").items()
    }


def cases(name: str, language: str) -> list[Case]:
    lines = (CASES / f"{name}.{language}.jsonl").read_text(encoding="utf-8").splitlines()
    return [Case(row["fact"], row["question"], row["topic"]) for row in map(json.loads, lines)]


def _conversation(sample: dict, split: str) -> Conversation:
    dialogue = sample["conversation"]
    chats = [
        Chat(
            # The data gives no zone.
            datetime.strptime(dialogue[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(
                tzinfo=UTC
            ),
            [Turn(turn["dia_id"], turn["speaker"], turn["text"]) for turn in turns],
        )
        for name, turns in dialogue.items()
        if isinstance(turns, list)
    ]
    turn_ids = {turn.id for chat in chats for turn in chat.turns}
    asked = [
        Question(qa["question"], qa["category"], evidence_ids(qa["evidence"], turn_ids))
        for qa in sample["qa"]
        if qa["category"] in CATEGORIES
    ]
    scored = [question for question in asked if question.evidence]
    return Conversation(sample["sample_id"], split, chats, scored, len(asked) - len(scored))


def _read(path: Path):
    return json.loads(path.read_text(encoding="utf-8"))
