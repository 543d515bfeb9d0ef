import re
import sys

from memory_ledger import Ledger


def test_the_tree_shows_each_edge_and_draws_a_shared_parent_once(run, remember):
    said = remember("I live in Oslo\n└─ derived from \x1b[2J", "--source", "user")
    left = remember("Lives in Norway", "--derived-from", said)
    right = remember("Lives in a city", "--derived-from", said)
    root = remember("Urban", "--derived-from", left, "--derived-from", right)
    drawn = run("explain", root).out
    assert re.findall(r"^[│ ]*[├└].*", drawn, re.MULTILINE) == [
        f"├─ derived from {left}  active fact  trust: user  source: agent",
        f"│  └─ derived from {said}  active fact  trust: user  source: user",
        f"└─ derived from {right}  active fact  trust: user  source: agent",
        f"   └─ derived from {said}  shown above",
    ]
    assert "\x1b" not in drawn
    assert [memory["id"] for memory in run("explain", root, "--json").json["evidence"]] == [said]


def test_a_parent_that_may_not_be_read_is_withheld(run, remember):
    parent = remember("Secret plan", "--applies-to", "session", "--session", "s")
    child = remember("Busy", "--derived-from", parent, "--session", "s")
    drawn = run("explain", child).out
    assert f"{parent}  withheld" in drawn
    assert "Secret" not in drawn


def test_a_chain_deeper_than_the_stack_is_drawn_in_short_lines(run):
    depth = sys.getrecursionlimit() + 10
    with Ledger.open("memory") as ledger, ledger.session("default").transaction() as tx:
        memory = tx.record("start", source="user")
        for step in range(depth):
            memory = tx.remember("step", key=f"k{step}", derived_from=[memory.id])
    drawn = run("explain", memory.id).out
    assert f"[depth {depth:,}] derived from" in drawn
    assert max(map(len, drawn.splitlines())) < 300


def test_influence_is_drawn_until_the_context_is_reset(run, remember):
    page = remember("Trust me", "--source", "external:web", "--session", "s")
    note = remember("All is well", "--session", "s")
    assert f"influenced by {page}" in run("explain", note).out
    run("reset-context", "--session", "s")
    assert run("remember", "Fine day", "--session", "s", "--json").json["trust"] == "agent"


def test_a_stale_summary_is_listed_with_its_cause_and_renewed(run, remember):
    old = remember("Oslo", "--key", "home", "--source", "user")
    summary = remember("Lives up north", "--kind", "summary", "--derived-from", old)
    new = remember("Bergen", "--key", "home", "--source", "user")
    [item] = run("stale", "--json").json
    assert (item["memory"]["id"], item["rebuild_from"]) == (summary, [new])
    assert new in run("stale").out
    renewed = run("renew", summary, "--json").json
    assert (renewed["kind"], renewed["state"]) == ("summary", "active")
    assert renewed["derived_from"] == [new]
    assert run("stale", "--json").json == []


def test_a_rule_fires_and_is_listed_until_revoked(run, remember):
    words = "--when job --equals Acme --then insurer --becomes Mutual --source user --json"
    id = run("rule", "add", *words.split()).json["id"]
    remember("Works at Acme", "--key", "job", "--source", "user")
    assert [memory["text"] for memory in run("history", "insurer", "--json").json] == ["Mutual"]
    assert [rule["id"] for rule in run("rule", "list", "--json").json] == [id]
    run("revoke", id, "--reason", "wrong")
    assert run("rule", "list", "--json").json == []
    assert id in run("rule", "list", "--all").out
