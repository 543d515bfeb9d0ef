"""Random traces. `python -m tests.model.machine` runs many more than the test suite does."""

import argparse
import time
from contextlib import closing

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from .driver import VALUES, Driver, Site, Write
from .reference import BOUND_KEY, SOURCES

chats = st.sampled_from([0, 0, 1])
positions = st.sampled_from([-1, 0, -2, 1, 2, 3])
keys = st.sampled_from([BOUND_KEY, "address"])
values = st.sampled_from(VALUES)
sources = st.sampled_from(list(SOURCES))
rarely = st.sampled_from([False, False, False, True])
some_positions = st.lists(positions, max_size=2).map(tuple)
facts = st.builds(
    Write, sources, st.none() | values, st.none() | keys, some_positions, st.just(False), rarely
)


def having(*states):
    return precondition(lambda machine: machine.driver.ids(*states))


class LedgerMachine(RuleBasedStateMachine):
    def __init__(self, site):
        super().__init__()
        self.driver = Driver(site)

    @initialize(source=st.sampled_from(["user", "tool:crm"]), then=facts, authorized=st.booleans())
    def start(self, source, then, authorized):
        """Short traces find little in an empty ledger."""
        self.driver.write(1, Write(source, VALUES[0], BOUND_KEY))
        self.driver.write(0, then)
        if authorized:
            self.driver.authorize(1)

    @rule(chat=chats, source=sources, value=values, expires=rarely)
    def record(self, chat, source, value, expires):
        self.driver.write(chat, Write(source, value, is_event=True, expires=expires))

    @rule(chat=chats, write=facts)
    def remember(self, chat, write):
        self.driver.write(chat, write)

    @rule(chat=chats, source=sources, key=keys, value=values)
    def restate(self, chat, source, key, value):
        self.driver.write(chat, Write(source, value, key))

    @rule(chat=chats, key=st.none() | keys, parent=positions)
    def derive(self, chat, key, parent):
        self.driver.write(chat, Write("agent", None, key, (parent,)))

    @rule(chat=chats, first=sources, then=st.sampled_from(["tool:crm", "agent"]), value=values)
    def repeat(self, chat, first, then, value):
        self.driver.write(chat, Write(first, value, is_event=True))
        self.driver.check()
        self.driver.write(chat, Write(then, value, BOUND_KEY))

    @rule(chat=chats, position=positions, key=keys, value=values, how=st.integers(0, 2))
    def read(self, chat, position, key, value, how):
        driver = self.driver
        verb, what = [(driver.get, position), (driver.lookup, key), (driver.search, value)][how]
        verb(chat, what)

    @rule(chat=chats)
    def reset_context(self, chat):
        self.driver.reset_context(chat)

    @precondition(lambda self: not self.driver.open)
    @rule(chat=chats, writes=st.lists(facts, min_size=1, max_size=3))
    def begin(self, chat, writes):
        self.driver.begin(chat, writes)

    @precondition(lambda self: self.driver.open)
    @rule(abort=rarely)
    def end(self, abort):
        (self.driver.abort if abort else self.driver.commit)()

    @having("candidate")
    @rule(position=positions, reject=rarely)
    def review(self, position, reject):
        (self.driver.reject if reject else self.driver.approve)(position)

    @rule(position=positions, poisoned=st.booleans())
    def revoke(self, position, poisoned):
        self.driver.revoke(position, poisoned)

    @rule(position=positions)
    def pause(self, position):
        self.driver.pause(position)

    @having("restricted")
    @rule(position=positions)
    def resume(self, position):
        self.driver.resume(position)

    @having("stale")
    @rule(chat=chats, position=positions)
    def renew(self, chat, position):
        self.driver.renew(chat, position)

    @rule(position=positions, everything=rarely)
    def erase(self, position, everything):
        if everything:
            self.driver.erase_user()
        else:
            self.driver.erase(position)

    # No trace is long enough for a transaction to reach its limit of an hour.
    @precondition(lambda self: self.driver.model.now < 3000)
    @rule(seconds=st.sampled_from([1, 200, 300]), reopen=rarely)
    def wait(self, seconds, reopen):
        self.driver.wait(seconds)
        if reopen:
            self.driver.reopen()

    @rule(chat=chats, value=st.none() | values, cited=some_positions, unruled=rarely)
    def authorize(self, chat, value, cited, unruled):
        self.driver.authorize(chat, value, cited, unruled)

    @precondition(lambda self: any(permit.verdict == "confirm" for permit in self.driver.permits))
    @rule(chat=chats, position=positions)
    def confirm(self, chat, position):
        self.driver.confirm(chat, position)

    @precondition(lambda self: self.driver.permits)
    @rule(chat=chats, position=positions)
    def use(self, chat, position):
        self.driver.use(chat, position)

    @invariant()
    def agrees_with_the_model(self):
        self.driver.check()

    def teardown(self):
        self.driver.abort()
        self.driver.site.end_trace()


def run(traces, *, steps=12, random_seed=0, shrink=True):
    """Raises AssertionError, with the trace, if the ledger breaks a rule."""
    options = settings(
        max_examples=traces,
        stateful_step_count=steps,
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
    )
    with closing(Site(traces_per_ledger=20)) as site:
        run_state_machine_as_test(seed(random_seed)(lambda: LedgerMachine(site)), settings=options)
    return site


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Hold the ledger against the model.")
    parser.add_argument("--traces", type=int, default=10_000)
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument("--seed", type=int, default=0)
    given, began = parser.parse_args(), time.monotonic()
    done = run(given.traces, steps=given.steps, random_seed=given.seed)
    print(f"{done.summary()} in {time.monotonic() - began:.0f} s")
