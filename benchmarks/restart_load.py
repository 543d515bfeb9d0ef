"""Loads a server from many clients, crashes its PostgreSQL once, and audits what is left.

    python -m benchmarks.restart_load [--operations 10000 --clients 32 --workers 4]

It starts its own PostgreSQL, and exits with 1 unless every check holds.
"""

import argparse
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from memory_ledger import Ledger, LedgerError, Principal, connect
from tests.http.server import start_server
from tests.store.cluster import ROOT_KEY, private_cluster

from .timing import percentile

MIX = {"event": 30, "update": 25, "transaction": 10, "search": 25, "action": 10}
POLICY = {"actions": {"pay": {"arguments": {"amount": {"max": 1_000_000}}}}}
CLIENTS_PER_USER, KEYS = 2, 5


@dataclass
class Tally:
    """What one client was told. Every text is unique, so a second copy of one shows."""

    user: str
    written: dict[str, str] = field(default_factory=dict)
    """The id of each acknowledged write, by its text."""
    used: list[str] = field(default_factory=list)
    failed: Counter = field(default_factory=Counter)
    seconds: list[float] = field(default_factory=list)


@dataclass
class Outcome:
    operations: int
    failed: Counter
    acknowledged: int
    after_restart: int
    """How many operations ended once the database was back."""
    faults: dict[str, int]
    entries: int
    seconds: float
    outage_seconds: float
    latencies: list[float]


def operate(session, kind, number, chance, tally):
    text, key = f"{kind} {session.id} number {number}", f"key.{chance.randrange(KEYS)}"
    written = []
    if kind == "event":
        written = [session.record(text, source="user")]
    elif kind == "update":
        written = [session.remember(text, key=key, source="user")]
    elif kind == "transaction":
        with session.transaction() as tx:
            said = tx.record(f"{text} first", source="user")
            # Its own key: a conflict with the user's other client would be no fault.
            tx.remember(f"{text} second", key=session.id, source="user", derived_from=[said.id])
            written = tx.commit()
    elif kind == "search":
        session.search(f"number {chance.randrange(number + 1)}")
    else:
        decision = session.authorize("pay", {"amount": number})
        tally.used.append(session.use(decision.id, "pay", {"amount": number}).id)
    tally.written |= {memory.text: memory.id for memory in written}


def run_client(url, token, index, count, on_done):
    chance, tally = random.Random(index), Tally(f"user-{index // CLIENTS_PER_USER}")
    with connect(url, token=token, timeout_seconds=60, retry_seconds=120) as ledger:
        session = ledger.session(tally.user, id=f"client-{index}")
        for number in range(count):
            [kind] = chance.choices(list(MIX), list(MIX.values()))
            began = time.perf_counter()
            try:
                operate(session, kind, number, chance, tally)
            except LedgerError as error:
                tally.failed[f"{kind}: {error.code}"] += 1
            tally.seconds.append(time.perf_counter() - began)
            on_done()
            if number % 50 == 0:
                ledger.checkpoint()  # Raises unless the log extends what this client saw before.
        ledger.checkpoint()
    return tally


def audit(ledger, tallies, checkpoint):
    """Counts each kind of fault, reading the database directly and not through a worker."""
    stored, unspent = [], 0
    for user in {tally.user for tally in tallies}:
        stored += ledger.session(user).memories(state=None)
    for tally in tallies:
        session = ledger.session(tally.user)
        unspent += sum(session.decision(id).status != "used" for id in tally.used)
    copies, ids = Counter(m.text for m in stored), {(m.text, m.id) for m in stored}
    halves = Counter(text.rpartition(" ")[0] for text in copies if text.startswith("transaction"))
    logged = Counter(entry.operation for entry in ledger.entries())
    used = sum(len(tally.used) for tally in tallies)
    return {
        "writes lost": sum(pair not in ids for t in tallies for pair in t.written.items()),
        "writes doubled": sum(count > 1 for count in copies.values()),
        "writes never acknowledged": len(copies.keys() - {x for t in tallies for x in t.written}),
        "transactions torn": sum(count != 2 for count in halves.values()),
        "decisions lost": unspent,
        "decisions doubled": abs(logged["authorize"] - used) + abs(logged["use"] - used),
        "problems found by verify": len(ledger.verify(checkpoint=checkpoint).problems),
    }


def run(operations, clients, workers):
    halfway, done = threading.Event(), []

    def on_done():
        done.append(time.perf_counter())
        if len(done) >= operations // 2:
            halfway.set()

    with private_cluster(max_connections=300) as cluster:
        target = cluster.database("data")
        stores = {"keys": cluster.database("keys"), "root_key": ROOT_KEY}
        with Ledger.open(target, **stores) as ledger:
            ledger.set_policy(data=POLICY)
            token = ledger.add_principal(Principal("load", roles=["application"]))
        with (
            start_server(target, workers=workers, **stores) as url,
            ThreadPoolExecutor(clients) as pool,
            connect(url, token=token) as witness,
        ):
            began, running = time.perf_counter(), []
            for index in range(clients):
                share = len(range(index, operations, clients))
                running.append(pool.submit(run_client, url, token, index, share, on_done))
            while not (halfway.wait(1) or all(client.done() for client in running)):
                pass
            checkpoint, down = witness.checkpoint(), time.perf_counter()
            cluster.restart("immediate")
            back = time.perf_counter()
            tallies = [client.result() for client in running]
            seconds = time.perf_counter() - began
        with Ledger.open(target, **stores) as ledger:
            return Outcome(
                operations=len(done),
                failed=sum((tally.failed for tally in tallies), Counter()),
                acknowledged=sum(len(tally.written) for tally in tallies),
                after_restart=sum(moment > back for moment in done),
                faults=audit(ledger, tallies, checkpoint),
                entries=ledger.size,
                seconds=seconds,
                outage_seconds=back - down,
                latencies=sorted(each for tally in tallies for each in tally.seconds),
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in (("operations", 10_000), ("clients", 32), ("workers", 4)):
        parser.add_argument(f"--{name}", type=int, default=default)
    outcome = run(**vars(parser.parse_args()))
    latencies = outcome.latencies
    rows = {
        "operations": f"{outcome.operations:,} in {outcome.seconds:.0f} s",
        "of them, after the restart": f"{outcome.after_restart:,}",
        "database down for": f"{outcome.outage_seconds:.1f} s",
        "median, 99th percentile, longest": ", ".join(
            f"{percentile(latencies, share):.2f} s" for share in (0.5, 0.99, 1)
        ),
        "operations that failed": dict(outcome.failed) or 0,
        "writes acknowledged": f"{outcome.acknowledged:,}",
        "log entries": f"{outcome.entries:,}",
        **outcome.faults,
    }
    for name, value in rows.items():
        print(f"{name:34}{value}")
    sys.exit(bool(any(outcome.faults.values()) or outcome.failed or not outcome.after_restart))


if __name__ == "__main__":
    main()
