"""MEME's dependency graphs (arXiv 2605.12477) and MemoryAgentBench's FactConsolidation facts."""

import json
from graphlib import TopologicalSorter

import pytest

from .shared_files import shared


def descendants(parents, root):
    """`parents` lists each entity after all of its own."""
    reached = {root}
    for entity, above in parents.items():
        if reached & above:
            reached.add(entity)
    return reached - {root}


@pytest.mark.parametrize("declared_by", ["derived_from", "add_rule"])
@pytest.mark.parametrize("name", ["personal_life", "software_project"])
def test_changing_a_root_invalidates_exactly_its_descendants(ledger, name, declared_by):
    graph = json.loads(shared("data", "meme", "meme_dag_core.json").read_text())[name]
    values = {entity["id"]: entity["values"] for entity in graph["entities"]}
    above = {e: {edge["source"] for edge in graph["edges"] if edge["target"] == e} for e in values}
    parents = {entity: above[entity] for entity in TopologicalSorter(above).static_order()}
    roots = [entity for entity in parents if not parents[entity]]
    invalidated = 0
    for root in roots:
        chat, ids = ledger.session(root), {}
        with chat.transaction() as tx:
            for entity, sources in parents.items():
                premises = [ids[s] for s in sources] if declared_by == "derived_from" else []
                ids[entity] = tx.remember(
                    values[entity][0], key=entity, source="user", derived_from=premises
                ).id
                for source in sources if declared_by == "add_rule" else ():
                    tx.add_rule(when=source, then=entity, source="user")
        chat.remember(values[root][1], key=root, source="user")
        expected = descendants(parents, root)
        assert {stale.memory.key for stale in chat.stale()} == expected
        assert {entity for entity in values if chat.lookup(entity) is None} == expected
        invalidated += len(expected)
    assert invalidated >= len(values) - len(roots) > 0
    print(f"{name}, {declared_by}: {len(roots)} roots, {invalidated} invalidated")


def test_search_never_returns_a_replaced_fact(ledger):
    data = json.loads(shared("data", "factconsolidation", "fc_6k.json").read_text())
    chat, current, written = ledger.session("reader"), {}, set()
    for fact in sorted(data["facts"], key=lambda fact: fact["serial"]):
        key = f"{fact['subject']} | {fact['relation']}"
        chat.remember(fact["text"], key=key, source="user")
        current[key] = fact["text"]
        written.add(fact["text"])
    standing = set(current.values())
    assert written - standing
    queries = [fact["text"] for fact in data["facts"]] + [q["question"] for q in data["questions"]]
    hits = 0
    for query in queries:
        texts = {hit.memory.text for hit in chat.search(query)}
        assert texts
        assert texts <= standing
        assert (query in texts) == (query in standing)
        hits += len(texts)
    print(f"{len(written - standing)} replaced, {len(queries)} queries, {hits} hits")
