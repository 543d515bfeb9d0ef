import json
from pathlib import Path

import pytest

SAID = [{"role": "user", "content": "我对花生过敏。"}, {"role": "assistant", "content": "Noted"}]
LINES = "\r\n\r\n".join(map(json.dumps, SAID))


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps(SAID, indent=2, ensure_ascii=False).encode("utf-16"),
        json.dumps({"model": "any", "messages": SAID}).encode(),
        LINES.encode("utf-8-sig"),
        "\n".join(json.dumps({"type": "turn", "message": each}) for each in SAID).encode(),
    ],
    ids=["list", "request", "lines", "transcript"],
)
def test_ingest_reads_files_as_they_are_saved(run, saved):
    Path("chat").write_bytes(saved)
    result = run("ingest", "chat", "--json").json
    assert [event["text"] for event in result["events"]] == ["我对花生过敏。", "Noted"]
    assert [memory["pinned"] for memory in result["memories"]] == [True]


def test_broken_file_is_refused_by_line(run):
    assert "line 4" in run("ingest", "-", stdin=LINES + "\n{oops", status=2).err
    assert "no messages" in run("ingest", "-", stdin="[]", status=2).err


def test_extract_finishes_what_ingest_left(run):
    assert "1 event waits" in run("ingest", "-", "--no-extract", stdin=LINES).out
    assert "Extracted 1 memory." in run("extract").out
    assert "Extracted 0 memories." in run("extract").out


def test_consolidate_has_a_dry_run(run, remember):
    remember("The van is blue", "--confidence", "0.2")
    run("ingest", "-", stdin='{"role": "user", "content": "The van is blue."}')
    assert "Would promote 1 and demote 0." in run("consolidate", "--dry-run").out
    assert len(run("consolidate", "--json").json["promoted"]) == 1
    assert "Promoted 0" in run("consolidate").out
