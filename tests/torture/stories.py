"""What each user's writer does, step by step, and what a ledger may hold for that user.

A story follows from the seed and the user's number, so every process can work it out. Each user
has one writer, so the ledger must hold the outcome of one unbroken run of whole steps.
"""

import itertools
import random
from typing import NamedTuple

SETTINGS = {"actions": {"visit": {"arguments": {"town": {"key": "town"}}}}}
_STEPS = 12


class Step(NamedTuple):
    kind: str
    texts: tuple[str, ...]
    town: str


def name_of(user):
    return f"user-{user}"


def may_be_erased(user):
    return user % 3 == 0


def story(seed, user):
    rng, steps, town = random.Random(f"{seed} {user}"), [], ""
    for number in range(_STEPS):
        kinds = ("record", "batch", "batch", "move", "derive", "authorize")
        kind = rng.choice(kinds) if town else "derive"
        if kind in ("move", "derive"):
            town = f"Town{number}"
        texts = {
            "record": (f"Note {number}",),
            "batch": tuple(f"Batch {number} part {part}" for part in range(rng.randint(2, 6))),
            "move": (f"Lives in {town}",),
            "derive": (f"Lives in {town}", f"Commutes from {town}"),
            "authorize": (),
        }
        steps.append(Step(kind, texts[kind], town))
    return steps


def perform(session, step):
    """Returns the decision, if the step asks for one."""
    if step.kind == "authorize":
        return session.authorize("visit", {"town": step.town})
    if step.kind == "record":
        session.record(step.texts[0], source="user")
    elif step.kind == "move":
        session.remember(step.texts[0], key="town", source="user")
    else:
        with session.transaction() as transaction:
            if step.kind == "derive":
                town = transaction.remember(step.texts[0], key="town", source="user")
                transaction.remember(step.texts[1], derived_from=[town.id])
            else:
                for text in step.texts:
                    transaction.record(text, source="user")
    return None


def outcome(steps):
    """Each text's state after these steps."""
    states, latest = {}, ()
    for step in steps:
        if step.kind in ("move", "derive"):
            states.update(zip(latest, ("superseded", "stale"), strict=False))
            latest = step.texts
        states.update(dict.fromkeys(step.texts, "active"))
    return states


def served(steps):
    return {text for text, state in outcome(steps).items() if state == "active"}


def sizes(steps):
    """How many memories there are after none of the steps, one, two and so on."""
    return [0, *itertools.accumulate(len(step.texts) for step in steps)]
