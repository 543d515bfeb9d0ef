"""The shipped WebAssembly and the real OPA server give the same verdicts and reasons."""

import json
import random
from collections import Counter

import msgspec
import pytest

from memory_ledger.policy import ServerAddress, WasmEngine, shipped_bundle
from memory_ledger.policy.engine import ENTRY_POINTS, VERDICTS, Ruling
from tests.sizes import sized

TRUST = ["external", "agent", "tool", "user", "system"]
SOURCES = ["user", "agent", "system", "tool:crm", "tool:bänk", "external:ads.example"]
PATTERNS = ["user", "tool:*", "tool:bä*", "external:ads*", "agent"]
ROLES = ["owner", "agent", "admin", "privacy_officer", "reviewer", "auditor"]
NUMBERS = [0, 1, -1, 0.1, 99.99, 100, 100.0, 100.00000000000001, 2**53 + 1, 1e21, -1e-7]
JUNK = [None, True, 0, "", "x", [], {}]


def some(rng, choices, most=2):
    return rng.sample(choices, rng.randint(0, most))


def mostly(rng, usual, *others):
    return usual if rng.random() < 0.9 else rng.choice(others)


def admit_input(rng):
    return {
        "settings": {
            "blocked_sources": some(rng, PATTERNS, 1),
            "require_signed": some(rng, PATTERNS),
            "min_confidence": rng.choice([0, 0.3, 0.6, 1]),
        },
        "memory": {
            "kind": rng.choice(["fact", "event", "rule"]),
            "source": rng.choice(SOURCES),
            "trust": rng.choice(TRUST),
            "confidence": rng.choice([0, 0.3, 0.1 + 0.2, 0.6, 1.0, rng.random()]),
            "pinned": rng.random() < 0.4,
            "signed": rng.random() < 0.4,
            "purposes": [
                {"purpose": name, "basis": basis, "withdrawn": rng.random() < 0.3}
                for name, basis in some(rng, [("ads", "consent"), ("bills", "contract")])
            ],
        },
    }


def ruled_argument(rng, name):
    parts = rng.choice(
        [
            {"key": "rent.account"},
            {"sources": ["user", *some(rng, PATTERNS)]},
            {"min": 0, "max": 100},
            {"max": rng.choice(NUMBERS)},
            {"one_of": ["EUR", 1, 100, None]},
            {"free": True},
        ]
    )
    rule = dict.fromkeys(["key", "sources", "min", "max", "one_of"]) | {"free": False} | parts
    value = rng.choice([mostly(rng, 1, "EUR", None, True), 100, rng.choice(NUMBERS)])
    types = {str: "string", bool: "boolean", type(None): "null"}
    return rule, {
        "name": name,
        "rule": mostly(rng, name, None),
        "present": mostly(rng, True, False),
        "type": types.get(type(value), "number"),
        "value": value,
        "grounded": rng.random() < 0.7,
        "origins": mostly(rng, ["user"], some(rng, SOURCES)),
        "untrusted_only": rng.random() < 0.3,
        "binding": {
            "found": mostly(rng, True, False),
            "state": "active",
            "matches": mostly(rng, True, False),
            "memory": "m0",
        },
    }


def act_input(rng):
    pairs = {name: ruled_argument(rng, name) for name in some(rng, ["iban", "größe", "a.b"], 3)}
    rule = {
        "arguments": {name: pair[0] for name, pair in pairs.items()},
        "min_trust": rng.choice(TRUST[:4]),
        "max_age_seconds": rng.choice([None, 60, 60.5]),
        "confirm": rng.random() < 0.2,
    }
    support = [
        {
            "id": f"m{number}",
            "state": mostly(rng, "active", "missing", "revoked", "not_current"),
            "trust": mostly(rng, "user", *TRUST),
            "age_seconds": mostly(rng, 60, 60.25, 61),
            "poisoned": mostly(rng, False, True, False),
            "disputed_by": mostly(rng, [], ["rival"]),
        }
        for number in range(rng.choice([0, 1, 1, 2]))
    ]
    return {
        "settings": {"actions": {"pay": rule}},
        "action": mostly(rng, "pay", "other"),
        "session": {"saw_untrusted": rng.random() < 0.4},
        "support": support,
        "arguments": [pair[1] for pair in pairs.values()],
    }


def erase_input(rng):
    return {
        "settings": {
            "erasers": some(rng, ROLES[1:], 3),
            "retention": {"event": {"days": None, "min_days": rng.choice([None, 30])}},
        },
        "groups": [
            {
                "kind": rng.choice(["event", "fact"]),
                "age_days": rng.choice([0, 29, 30]),
                "held": rng.random() < 0.3,
                "restricted": rng.random() < 0.3,
            }
            for _ in range(rng.randrange(4))
        ],
        "principal": {"roles": some(rng, ROLES, 3)},
        "selector": mostly(rng, rng.choice(["subject", "memory", "expiry"]), "all"),
        "counts": {"fact": rng.randrange(100)},
    }


def damage(rng, node):
    """Drops one field, or gives it another type."""
    name = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
    if isinstance(node[name], dict | list) and node[name] and rng.random() < 0.8:
        damage(rng, node[name])
    elif rng.random() < 0.5:
        del node[name]
    else:
        node[name] = rng.choice(JUNK)


@pytest.mark.parametrize(
    ("name", "generate", "codes"),
    [("admit", admit_input, 7), ("act", act_input, 21), ("erase", erase_input, 5)],
)
def test_wasm_and_the_server_agree(server, name, generate, codes):
    from memory_ledger.policy.transport import Client

    rng, wasm = random.Random(name), WasmEngine(shipped_bundle())
    verdicts, seen, count = Counter(), set(), sized(small=300, full=1000)
    with Client(ServerAddress(server.url, None, None, None, 30)) as client:
        for _ in range(count):
            question = generate(rng)
            if rng.random() < 0.1:
                damage(rng, question)
            encoded = msgspec.json.encode(question)
            answer = client.query_rule(json.loads(encoded), ENTRY_POINTS[name])["result"]
            ruling = wasm.decide(name, encoded)
            assert msgspec.convert(answer, Ruling) == ruling, question
            verdicts[ruling.verdict] += 1
            seen.update(reason["code"] for reason in ruling.reasons)
    assert all(verdicts[verdict] >= 0.15 * count for verdict in VERDICTS[name]), verdicts
    assert len(seen) == codes, sorted(seen)
