"""The small form of benchmarks/restart_load.py."""

from benchmarks.restart_load import Tally, audit, run


def test_database_crash_under_load_loses_and_doubles_nothing():
    outcome = run(operations=160, clients=8, workers=2)
    assert (outcome.operations, outcome.failed) == (160, {})
    assert outcome.after_restart
    assert not any(outcome.faults.values()), outcome.faults


def test_audit_notices_each_kind_of_fault(ledger, open_ledger):
    chat = ledger.session("alice")
    for text in ("twice", "twice", "transaction 1 first"):
        chat.record(text, source="user")
    tally = Tally("alice", written={"gone": "id"}, used=[chat.authorize("pay", {}).id])
    faults = audit(ledger, [tally], open_ledger(tenant="other").checkpoint())
    assert all(faults.values()), faults
