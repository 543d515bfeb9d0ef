import json

import msgspec
import pytest

from memory_ledger import IntegrityError, UnavailableError
from memory_ledger.log import canonical
from memory_ledger.log.entry import Birth, Change, Entry, Head, open_entry, sign_entry
from memory_ledger.log.note import Signer

SIGNER = Signer("example/log", bytes(32))
AWKWARD = 'é 记忆 😀 "quoted" \\ / \x00\x08\t\n\x0c\r\x1f\x7f\u2028'
CHANGE = Change("chain", 0, "record", "active", "", "", 0)
ENTRY = Entry(
    index=3,
    previous="aa",
    tree="bb",
    heads="ff",
    time=1_772_355_600_000_000,
    principal="cc",
    operation="write",
    policy="dd",
    erasures=0,
    epoch="",
    records=[Birth("record", "chain", "fact", "user", None, "ee")],
    changes=[CHANGE],
    detail={"reason": AWKWARD, "counts": {"fact": 1, "event": 2}},
)


def test_entry_is_canonical_json_and_opens_as_it_was_signed():
    body, signature = sign_entry(ENTRY, SIGNER)
    assert body == canonical.encode(json.loads(body))
    assert open_entry(3, body, signature, SIGNER.verifier) == ENTRY


def test_entries_of_a_real_log_are_canonical_json(ledger, clock):
    session = ledger.session("ann")
    memory = session.remember("Likes tea", key="drink", expires_at=clock.now.replace(year=2200))
    session.remember("Likes jam", key="drink", valid_from=clock.now.replace(year=2100))
    session.authorize("pay", {"amount": 1.5}, supported_by=[memory.id])
    ledger.set_policy(data={})
    ledger.erase(subject="ann", reason='é 记忆 😀 "quoted" \\ /')
    bodies = [ledger.prove_inclusion(index).entry for index in range(ledger.size)]
    assert len(bodies) == 7
    assert bodies == [canonical.encode(json.loads(body)) for body in bodies]


def test_changed_byte_or_other_key_is_rejected():
    body, signature = sign_entry(ENTRY, SIGNER)
    forgeries = [
        *((body[:at] + b"~" + body[at + 1 :], signature) for at in range(len(body))),
        sign_entry(ENTRY, Signer("example/log", bytes([1] * 32))),
        (body, SIGNER.sign(body)),
        (body, signature[:-1]),
        (body.decode(), signature),
        (body, None),
    ]
    for forgery in forgeries:
        with pytest.raises(IntegrityError) as caught:
            open_entry(3, *forgery, SIGNER.verifier)
        assert caught.value.code == "bad_signature"


def test_entry_replayed_at_another_index_is_rejected():
    with pytest.raises(IntegrityError) as caught:
        open_entry(4, *sign_entry(ENTRY, SIGNER), SIGNER.verifier)
    assert caught.value.code == "misplaced_entry"


def test_entry_of_a_newer_version_asks_for_an_upgrade():
    newer = msgspec.structs.replace(ENTRY, version=2)
    with pytest.raises(UnavailableError, match="Upgrade"):
        open_entry(3, *sign_entry(newer, SIGNER), SIGNER.verifier)


def test_head_covers_every_field_the_entry_and_the_past():
    heads = [Head().after(1, CHANGE), Head().after(2, CHANGE), Head(0, b"x" * 32).after(1, CHANGE)]
    for name, value in CHANGE._asdict().items():
        heads.append(Head().after(1, CHANGE._replace(**{name: value + type(value)(1)})))
    assert len({head.hash for head in heads}) == 3 + len(Change._fields)
