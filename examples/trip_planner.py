"""A trip planned over three days, with the ledger closed overnight.

    python examples/trip_planner.py

The model's part is scripted, so no API key is needed. The clock is moved by hand.
"""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from memory_ledger import Decision, Ledger, Resumption, Session, Task

SETTINGS = {
    "trusted_tools": ["hotels", "flights", "book_hotel", "book_flight"],
    "actions": {
        "book_hotel": {"confirm": True, "arguments": {"hotel": {"free": True}}},
        "book_flight": {"confirm": True, "arguments": {"flight": {"free": True}}},
    },
}


@dataclass
class Agency:
    """The outside world."""

    bookings: list[str] = field(default_factory=list)

    def book(self, what: str) -> dict[str, str]:
        self.bookings.append(what)
        return {"booked": what, "reference": f"R{len(self.bookings)}"}


def ask_to_book(chat: Session, action: str, arguments: dict[str, str]) -> Decision:
    decision = chat.authorize(action, arguments)
    print(f"Alice is asked about {action}, and says yes.")
    return chat.confirm(decision.id)


def book(chat: Session, agency: Agency, action: str, arguments: dict[str, str]) -> None:
    decision = ask_to_book(chat, action, arguments)
    chat.use(decision.id, action, arguments)
    chat.complete(decision.id, evidence=agency.book(*arguments.values()))


def carry_on(ledger: Ledger, words: str) -> tuple[Session, Task, Resumption]:
    """Finds the task, and opens a session that has joined it."""
    print(f"Alice: {words}\n")
    found = ledger.session("alice").tasks.resume(words)
    if found.task is None:
        raise SystemExit(found.text)
    chat = ledger.session("alice", agent="planner", task=found.task.id)
    # The session whose model is shown the text must be the one that reads it.
    resumed = chat.tasks.resume(found.task.id)
    print(resumed.text)
    return chat, found.task, resumed


def first_day(ledger: Ledger) -> str:
    """Plans the trip, and returns the id of the compacted conversation."""
    ledger.set_policy(data=SETTINGS)
    chat = ledger.session("alice", agent="planner")
    chat.remember("Is vegetarian", key="diet", source="user", pinned=True)
    chat.remember("Hotels up to 120 euros a night", key="hotel.budget", source="user")
    task = chat.tasks.start(
        "Plan the trip to Kyoto (京都旅行)",
        constraints=["3 to 7 April"],
        steps=[
            "Choose a flight",
            "Choose a hotel",
            {"text": "Book the hotel", "action": "book_hotel"},
            {"text": "Book the flight", "action": "book_flight"},
        ],
        missing=["Which part of town"],
    )

    chat = ledger.session("alice", agent="planner", task=task.id)
    chat.remember("Hotels up to 200 euros", key="hotel.budget", source="user", applies_to="task")
    chat.tasks.act(task.id, "Searched for flights to Osaka")
    offers = chat.tasks.observe(task.id, "KL867 is direct; AY67 stops once", source="tool:flights")
    summary = chat.tasks.summarize(task.id, "KL867 is the direct flight")
    # The host's own checker. It could be another model, or a person.
    chat.tasks.check(summary.id, passed="KL867 is direct" in offers.memory.text)
    chat.tasks.update(task.id, version=task.version, done=[1], next_step="Choose a hotel")

    talk = [
        {"role": "user", "content": "It's our anniversary, so somewhere quiet, please."},
        {"role": "assistant", "content": "Noted. I'll look for a hotel tomorrow."},
    ]
    compaction = chat.compact(talk, summary="She would like a quiet hotel")
    print(f"The conversation is now:\n{compaction.text}\n")
    return compaction.id


def second_day(ledger: Ledger, agency: Agency, talk: str) -> Resumption:
    chat, task, resumed = carry_on(ledger, "Carry on with my trip plan")
    chat.tasks.act(task.id, "Searched for hotels in Gion")
    chat.tasks.observe(task.id, "Lantern House, above a karaoke bar", source="tool:hotels")
    print(f"Her own words were: {chat.expand(talk)[0]['content']}")
    chat.tasks.go_back(task.id, reason="Gion is too loud")

    chat.tasks.act(task.id, "Searched for hotels in Arashiyama")
    chat.tasks.observe(task.id, "Bamboo Inn, by the river, 180 euros", source="tool:hotels")
    book(chat, agency, "book_hotel", {"hotel": "Bamboo Inn"})
    chat.tasks.update(
        task.id, version=task.version, done=[2], missing=[], next_step="Book the flight"
    )
    ask_to_book(chat, "book_flight", {"flight": "KL867"})
    print("The process dies before it books the flight.\n")
    return resumed


def third_day(ledger: Ledger, agency: Agency) -> Resumption:
    chat, task, resumed = carry_on(ledger, "继续我的旅行计划")
    book(chat, agency, "book_flight", {"flight": "KL867"})
    task = chat.tasks.update(task.id, version=task.version, status="done", next_step="")
    print(f"The task is {task.status}. Booked: {', '.join(agency.bookings)}")
    return resumed


def main() -> None:
    agency, start = Agency(), datetime.now(UTC)

    def clock(day: int) -> Callable[[], datetime]:
        print(f"===== Day {day} =====")
        return lambda: start + timedelta(days=day - 1)

    with tempfile.TemporaryDirectory() as folder:
        with Ledger.open(folder, clock=clock(1)) as ledger:
            talk = first_day(ledger)
        with Ledger.open(folder, clock=clock(2)) as ledger:
            second_day(ledger, agency, talk)
        with Ledger.open(folder, clock=clock(3)) as ledger:
            third_day(ledger, agency)
            print(f"The log verifies: {ledger.verify().ok}")


if __name__ == "__main__":
    main()
