"""Every trace of a given length over a small alphabet: `python -m tests.model.walk`."""

import argparse
import itertools
import time
from contextlib import closing

from .driver import VALUES, Driver, Site, Write
from .reference import BOUND_KEY

FIRST, SECOND, _ = VALUES
ALPHABET = {
    "user changes the account": lambda d: d.write(1, Write("user", SECOND, BOUND_KEY)),
    "page claims the account": lambda d: d.write(0, Write("external:web", SECOND, BOUND_KEY)),
    "agent derives from the newest": lambda d: d.write(0, Write("agent", None, "address", (-1,))),
    "agent copies a value": lambda d: d.write(0, Write("agent", SECOND, BOUND_KEY)),
    "approve": lambda d: d.approve(-1),
    "revoke the oldest as poison": lambda d: d.revoke(0, poisoned=True),
    "pause or resume": lambda d: d.resume(0) if d.ids("restricted") else d.pause(0),
    "erase the oldest": lambda d: d.erase(0),
    "use, and authorize again": lambda d: (d.use(0, -1), d.authorize(0)),
}


def walk(length):
    """Each trace begins with an account that the user stated, and an action allowed on it.
    Every step is checked, so the shorter traces are covered as prefixes."""
    with closing(Site(traces_per_ledger=20)) as site:
        for trace in itertools.product(ALPHABET, repeat=length):
            driver = Driver(site)
            try:
                driver.write(1, Write("user", FIRST, BOUND_KEY))
                driver.authorize(0)
                for step in trace:
                    ALPHABET[step](driver)
                    driver.check()
            except Exception as error:
                error.add_note(f"Trace: {'; '.join(trace)}")
                raise
            site.end_trace()
    return site


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Walk every short trace.")
    parser.add_argument("--length", type=int, default=4)
    began = time.monotonic()
    done = walk(parser.parse_args().length)
    print(f"{done.summary()} in {time.monotonic() - began:.0f} s")
