"""What version 1 stored and handed out, every later release must open. If one of these fails,
mend the code or write a migration: the fixtures and the expectations stay as they are."""

import json
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest

from memory_ledger import (
    Ledger,
    idempotency_key,
    migrate,
    restore,
    verify_bundle,
    verify_disclosure,
    verify_receipt,
)
from tests.evidence import outsider
from tests.store.cluster import new_database

from . import regenerate, seed
from .seed import BEGAN_AT, ENDED_AT, FIXTURES, ROOT_KEY

NAMES = json.loads((FIXTURES / "names.json").read_bytes())
KEY = NAMES["verifier key"]
IBAN, CHINESE = "DE89 3704 0044 0532 0130 00", "我对花生过敏 🥜\0"
TRIP = "Goal: Plan the trip to Kyoto\n1. Choose a hotel"
MEMORIES = {
    "ann": [
        ("Home: Lyon", "fact", "superseded", "user"),
        ("Commutes by tram", "fact", "stale", "user"),
        ("When home changes, dentist becomes: Dentist: none yet", "rule", "active", "user"),
        ("Home: Oslo", "fact", "active", "user"),
        ("Dentist: none yet", "fact", "active", "user"),
        (CHINESE, "fact", "active", "user"),
        ("Likes green tea", "fact", "active", "user"),
        ("Owns a boat", "fact", "revoked", "user"),
        ("Plays chess", "fact", "restricted", "user"),
        ("Might be a pilot", "fact", "candidate", "agent"),
        ("Door code 4471", "fact", "expired", "user"),
        ("Seen in the session", "fact", "active", "user"),
        ("Seen in the agent", "fact", "active", "user"),
        ("Seen in the group", "fact", "active", "user"),
        ("Coupon XK-99120 is valid", "event", "active", "external"),
        ("Has the coupon XK-99120", "fact", "active", "external"),
        (f"Rent account: {IBAN}", "fact", "active", "user"),
        ("Transfer booked", "event", "active", "tool"),
    ],
    "bob": [("Rent account: NO93 8601 1117 947", "fact", "revoked", "user")],
    "cy": [
        (f"{TRIP}\n2. Book it", "task", "superseded", "agent"),
        (f"{TRIP} (done)\n2. Book it\nNext: Book it", "task", "active", "agent"),
        ("Somewhere quiet, please", "event", "active", "user"),
        ("Wants a quiet hotel", "summary", "active", "user"),
        ("Searched Gion", "event", "revoked", "agent"),
        ("Too loud", "task", "active", "agent"),
        ('[{"role":"user","content":"四月去好吗？"}]', "transcript", "active", "agent"),
        ("Asked about April", "compaction", "active", "agent"),
        ("I am allergic to penicillin.", "event", "active", "user"),
    ],
    "dee": [],
    "eve": [("eve keeps bees", "fact", "restricted", "user")],
    "fay": [("fay keeps bees", "fact", "restricted", "user")],
    "gil": [],
    "hal": [("Bought jam", "event", "active", "user")],
}


def clock():
    return ENDED_AT


def memories_of(ledger, user):
    found = [each.memory for each in ledger.export(subject=user).memories]
    return [(memory.text, memory.kind, memory.state, memory.trust) for memory in found]


def texts(memories):
    return [memory.text for memory in memories]


@pytest.fixture(params=["folder", "moved to postgres", "restored from its backup"])
def ledger(request, tmp_path):
    folder = seed.build_ledger(tmp_path / "v1")
    place = {"target": folder}
    with ExitStack() as stack:
        if request.param == "moved to postgres":
            place = {name: stack.enter_context(new_database()) for name in ("target", "keys")}
            migrate(folder, place["target"], keys_to=place["keys"], root_key=ROOT_KEY)
        elif request.param == "restored from its backup":
            data, keys = seed.build_backup(folder, tmp_path / "backup")
            place = {"target": tmp_path / "restored"}
            given = {"data_from": data, "keys_from": keys, "root_key": ROOT_KEY, "clock": clock}
            restore(**place, **given, reason="drill")
        options = {"root_key": ROOT_KEY, "embedder": seed.embed, "clock": clock, "create": False}
        yield stack.enter_context(Ledger.open(**place, **options))


def test_ledger_opens_whole_and_stays_in_service(ledger):
    assert ledger.verifier_key == KEY
    assert ledger.audit.last_verification().report.ok
    assert ledger.verify(checkpoint=NAMES["last checkpoint"]).ok
    assert {user: memories_of(ledger, user) for user in MEMORIES} == MEMORIES
    for check in (beliefs, access, actions, work, privacy, unfinished_work, new_work):
        check(ledger)
    assert ledger.verify(checkpoint=NAMES["first checkpoint"]).ok


def beliefs(ledger):
    ann = ledger.session("ann", agent="helper", id="chat-1", group="family")
    assert texts(ann.history("home")) == ["Home: Lyon", "Home: Oslo"]
    assert ann.lookup("home", valid_at=datetime(2020, 6, 1, tzinfo=UTC)).text == "Home: Lyon"
    scopes = {m.applies_to: m.text for m in ann.memories() if m.text.startswith("Seen in")}
    assert scopes == {
        each: f"Seen in the {each}" for each in ("session", "agent", "group", "tenant")
    }

    allergy = ann.lookup("过敏")
    assert (allergy.id, allergy.pinned, allergy.observed_at) == (NAMES["chinese"], True, BEGAN_AT)
    assert allergy.metadata == {"渠道": "微信", "n": [1, 2.5, None]}
    assert (allergy.user, allergy.agent, allergy.session) == ("ann", "helper", "chat-1")
    assert (allergy.applies_to, allergy.sensitivity, allergy.confidence) == ("user", "internal", 1)
    assert ann.search("花生")[0].memory == allergy

    assert ledger.reindex() == 0
    assert ann.search("drink")[0].memory.text == "Likes green tea"
    # That session saw an untrusted page.
    assert ledger.session("ann", id="browsing").remember("Likes sales").trust == "external"


def access(ledger):
    [read] = ledger.audit.reads(NAMES["salary"]).items
    assert (read.principal, read.time) == ("hr-app", BEGAN_AT)
    [read] = ledger.audit.reads(NAMES["oslo"], until=ENDED_AT).items
    assert (read.user, read.agent, read.session) == ("ann", "helper", "chat-1")
    assert [each.id for each in ledger.audit.from_source("external:web").items] == [NAMES["page"]]

    hr = ledger.authenticate(seed.API_KEY)
    assert (hr.name, hr.roles, hr.users) == ("hr-app", {"application", "hr"}, {"bob"})
    salary = ledger.session("bob", principal=hr).get(NAMES["salary"])
    assert (salary.text, salary.readers) == ("Salary band 4", (("hr",),))
    assert (salary.sensitivity, salary.signed_by) == ("confidential", hr.public_key)


def actions(ledger):
    assert ledger.policy().settings["trusted_tools"] == ["bank"]
    ann = ledger.session("ann")
    paid, denied = ann.decision(NAMES["paid"]), ann.decision(NAMES["denied"])
    assert (paid.verdict, paid.status) == ("allow", "done")
    assert paid.arguments == {"iban": IBAN, "amount": 950}
    assert (denied.verdict, [reason.code for reason in denied.reasons]) == ("deny", ["above_max"])
    assert [ledger.replay(each.id).verdict for each in (paid, denied)] == ["allow", "deny"]
    assert [each.decision.id for each in ledger.compensations()] == [NAMES["undone"]]
    # Its evidence was swept, and only the grounding is left.
    assert ann.authorize("pay_rent", {"iban": IBAN, "amount": 1}).allowed


def work(ledger):
    cy = ledger.session("cy")
    task = cy.tasks.get(NAMES["task"])
    assert (task.version, [step.status for step in task.steps]) == (2, ["done", "todo"])
    attempts = cy.tasks.attempts(task.id, abandoned=True)
    assert [each.memory.text for each in attempts if each.abandoned] == ["Searched Gion"]
    assert cy.expand(NAMES["compaction"]) == [{"role": "user", "content": "四月去好吗？"}]
    assert ["penicillin" in text for text in texts(cy.extract().memories)] == [True]


def privacy(ledger):
    requests = [(r.reference, r.kind, r.subject, r.outcome) for r in ledger.requests()]
    assert requests == [("DSR-1", "erasure", None, "fulfilled"), ("DSR-2", "access", "fay", None)]
    receipts = [(r.reason, r.erased, r.retained) for r in ledger.receipts()]
    assert receipts == [("retention", 1, 0), ("pipl-47", 0, 1), ("gdpr-17", 1, 0)]
    assert ledger.receipt("DSR-1") == verify_receipt((FIXTURES / "receipt.json").read_bytes(), KEY)
    fay = ledger.standing(subject="fay")
    assert (fay.restricted_since, fay.consent_withdrawn) == (BEGAN_AT, ("offers",))

    [hold] = ledger.holds()
    assert (hold.subject, hold.reason) == ("eve", "Case 114")
    assert [(r.reason, r.erased) for r in ledger.release(hold.id)] == [("pipl-47", 1)]


def unfinished_work(ledger):
    hal = ledger.session("hal", id="open")
    with idempotency_key("retry-1", b"jam"):
        hal.record("Bought jam", source="user")
    hal.resume_transaction(NAMES["transaction"]).commit()
    assert texts(hal.memories()) == ["Seen in the tenant", "Bought jam", "Likes figs"]


def new_work(ledger):
    ann = ledger.session("ann")
    ann.remember("Home: Rome", key="home", source="user")
    assert [each.state for each in ann.history("home")] == ["superseded", "superseded", "active"]
    receipt = ledger.erase(subject="ann")
    assert verify_receipt(receipt.to_json(), KEY).counts["decision"] == 3
    assert memories_of(ledger, "ann") == []


def test_receipt_verifies():
    receipt = verify_receipt((FIXTURES / "receipt.json").read_bytes(), KEY)
    assert (receipt.selector, receipt.reason, receipt.reference) == ("subject", "gdpr-17", "DSR-1")
    assert (receipt.erased, receipt.counts, receipt.keys_destroyed) == (1, {"fact": 1}, 2)
    assert receipt.completed_at == BEGAN_AT


def test_bundle_verifies():
    path = FIXTURES / "bundle.jsonl"
    report = verify_bundle(path, KEY, checkpoint=NAMES["first checkpoint"])
    assert (report.erasures, len(report.restores)) == (4, 1)
    assert [(each.id, each.kind) for each in report.disclosed] == [(NAMES["paid"], "decision")]
    assert outsider.check_bundle(path.read_bytes(), KEY)[0] == report.entries


def test_disclosure_verifies():
    document = (FIXTURES / "disclosure.json").read_text("utf-8")
    assert verify_disclosure(document, KEY).content["text"] == CHINESE
    assert outsider.check_disclosure(document, KEY)["text"] == CHINESE


def test_export_file_is_restored(tmp_path):
    with Ledger.open(tmp_path / "new", clock=clock) as ledger:
        ledger.set_policy(data={"trusted_tools": ["bank"]})
        ledger.import_file(FIXTURES / "export.jsonl", restore=True)
        carried = [memory for memory in MEMORIES["ann"] if memory[2] != "expired"]
        assert sorted(memories_of(ledger, "ann")) == sorted(carried)


def test_fixtures_are_not_overwritten_unasked(tmp_path, monkeypatch):
    monkeypatch.setattr(seed, "FIXTURES", tmp_path)
    with pytest.raises(SystemExit):
        regenerate.main([])
    assert list(tmp_path.iterdir()) == []
