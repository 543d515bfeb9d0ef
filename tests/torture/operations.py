"""Everyday calls to make while something is broken, and what must be true afterwards."""

import itertools
import re

from memory_ledger import LedgerError, verify_receipt

from ..store.disk import texts

SETTINGS = {"actions": {"visit": {"arguments": {"town": {"key": "town"}}}}}
_BEFORE, _LONG = ["Lives in Oslo"], "Likes tea. " * 500


def write(ledger, user):
    # A new subject needs a row in the key store, whatever keys were made ahead.
    ledger.session(user).record(_LONG, source="user", subjects=[f"friend of {user}"])
    return [*_BEFORE, _LONG]


def transact(ledger, user):
    with ledger.session(user).transaction() as transaction:
        transaction.remember("Lives in Bergen", key="town", source="user")
        transaction.record(_LONG, source="user", subjects=[f"friend of {user}"])
    return ["Lives in Bergen", _LONG]


def authorize(ledger, user):
    decision = ledger.session(user).authorize("visit", {"town": "Oslo"})
    assert ledger.session(user).decision(decision.id).allowed
    return _BEFORE


def erase(ledger, user):
    receipt = ledger.erase(subject=user, reference=user.replace("user", "case"))
    verify_receipt(receipt.to_json(), ledger.verifier_key)
    return []


class Attempts:
    """Each attempt is made for a user of its own, who has one memory."""

    def __init__(self, ledger):
        ledger.set_policy(data=SETTINGS)
        self._numbers = itertools.count()
        self._expected = {}

    def make(self, ledger, operation, fault, cause):
        """Whether it succeeded. `fault` is a context, and `cause` a pattern for the message."""
        user = f"user {next(self._numbers)}"
        ledger.session(user).remember(_BEFORE[0], key="town", source="user")
        with fault:
            try:
                self._expected[user] = operation(ledger, user)
                failure = None
            except LedgerError as error:
                failure = error
        if failure is not None:
            assert failure.code == "store_unavailable", failure
            assert re.search(cause, str(failure)), failure
            assert user not in str(failure)
            # An erasure that was logged holds from then on, even before its keys are destroyed.
            assert texts(ledger, user) in ([_BEFORE, []] if operation is erase else [_BEFORE])
            self._expected[user] = operation(ledger, user)
        return failure is None

    def check(self, ledger):
        for user, expected in self._expected.items():
            assert texts(ledger, user) == expected
            if not expected:
                receipts = ledger.receipts(reference=user.replace("user", "case"))
                assert sum(receipt.erased for receipt in receipts) == 1
        assert ledger.verify().problems == ()
