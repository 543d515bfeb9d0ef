"""A store that cuts a corner gets no figure, and the report says what the figures say."""

import sqlite3
from argparse import Namespace
from collections import Counter
from contextlib import closing
from xml.etree import ElementTree

import pytest

from benchmarks import corpus, publishing
from benchmarks.peers import chart, ledger_store, report, work
from benchmarks.peers.contenders import CONTENDERS, sqlite_durability
from benchmarks.peers.rounds import WORK, Figure, Results
from benchmarks.peers.targets import TARGETS, outcomes
from benchmarks.places import new_place
from benchmarks.timing import WrongResultError

OURS = CONTENDERS["ledger"]


def figure(median_ms, mean_ms=None):
    return Figure(median_ms, None, mean_ms or median_ms, [], 1, 1, 10**8, 1, 2_000)


def results(**writes):
    """Every store takes 1 ms for everything, but for these writes."""
    figures = {
        name: {store: figure(1) for store in job.only or CONTENDERS} for name, job in WORK.items()
    }
    figures["write"] |= writes
    return Results(work.Sizes(), dict.fromkeys(CONTENDERS, "flushed"), figures, "18")


def test_texts_are_seeded_distinct_and_have_a_long_tail():
    texts = corpus.texts("a", 2_000)
    assert texts[:50] == corpus.texts("a", 50) != corpus.texts("b", 50)
    assert len(set(texts)) == 2_000
    counts = sorted(Counter(" ".join(texts).lower().split()).values(), reverse=True)
    assert counts[0] > 20 * counts[99]
    assert counts.count(1) > len(counts) / 2


def test_a_store_that_drops_a_write_is_caught(tmp_path, monkeypatch):
    place = new_place(tmp_path, "store")
    work.check_stored(OURS, place, work.write(OURS, place, work.SMALL, 0).written)

    monkeypatch.setattr(ledger_store.Store, "write", lambda *_: None)
    with pytest.raises(WrongResultError, match="lacks what was written"):
        work.check_stored(OURS, place, work.write(OURS, place, work.SMALL, 1).written)


@pytest.mark.parametrize("last", [[], ["the first again"], ["another user's"]])
def test_a_search_with_too_few_or_foreign_hits_is_caught(last):
    texts = ["the first again", *corpus.texts("a", 9)]
    vectors = corpus.embed(texts)
    assert work.check_hits(texts, texts[3], texts, vectors)
    with pytest.raises(WrongResultError):
        work.check_hits(texts[:9] + last, texts[3], texts, vectors)


@pytest.mark.parametrize("pragma", ["synchronous = NORMAL", "journal_mode = MEMORY"])
def test_commits_that_are_not_durable_are_caught(pragma, tmp_path):
    with closing(sqlite3.connect(tmp_path / "peer.db")) as connection:
        assert "FULL" in sqlite_durability(connection)
        connection.execute(f"PRAGMA {pragma}")
        with pytest.raises(WrongResultError):
            sqlite_durability(connection)


@pytest.mark.parametrize(
    ("ours", "verdict"),
    [(figure(0.3), "met"), (figure(0.3, 0.4), "met by the median only"), (figure(0.4), "missed")],
)
def test_three_times_as_fast_is_judged_with_and_without_closing(ours, verdict):
    judged = list(outcomes(results(ledger=ours).figures))
    assert [each.target for each in judged] == list(TARGETS)
    assert [each.verdict for each in judged if each.target.theirs == ("write", "mem0")] == [verdict]


def test_a_loss_names_the_best_peer_on_the_same_database():
    measured = results(ledger=figure(2), mem0=figure(0.5), postgresstore=figure(0.25))
    assert report.losses(measured).splitlines() == [
        "- One write, SQLite: 4.00 times the time of Mem0, Qdrant.",
        "- One write, PostgreSQL: 4.00 times the time of PostgresStore, HNSW.",
    ]


def test_the_chart_has_a_bar_in_proportion_for_each_figure():
    drawn = ElementTree.fromstring(chart.draw(results(ledger=figure(2))))
    bars = [float(e.get("width")) for e in drawn if e.get("class") in ("ours", "peer")]
    assert len(bars) == 6 * len(CONTENDERS)
    assert bars[0] == 2 * bars[1]


def test_publishing_again_replaces_only_the_figures(tmp_path):
    (page := tmp_path / "docs" / "performance.md").parent.mkdir()
    page.write_text((publishing.ROOT / "docs" / "performance.md").read_text())
    options, pages = Namespace(output=tmp_path / "output", publish=True), []
    for milliseconds in (777, 555, 777):
        blocks = report.blocks(results(ledger=figure(milliseconds)), "A machine")
        publishing.deliver(options, "peers", {}, blocks, "<svg/>", tmp_path)
        pages.append(page.read_text())
    assert "777 ms" in pages[0]
    assert pages[1] != pages[0] == pages[2]
    assert (tmp_path / "docs" / "images" / "peers.svg").read_text() == "<svg/>"
