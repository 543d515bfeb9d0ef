"""Imports, searches and erases real chat histories through the command line, and times each step.

Usage: python -m benchmarks.chat_histories LOCOMO.json MEMORY_BANK_CN.json
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from .tables import table
from .timing import require

Row = dict[str, Any]


def locomo_rows(path: Path) -> Iterator[Row]:
    """Each conversation is one user's history. The data gives no zone, so UTC is assumed."""
    for sample in json.loads(path.read_text()):
        conversation = sample["conversation"]
        for name, turns in conversation.items():
            if isinstance(turns, list):
                stamp = conversation[f"{name}_date_time"]
                when = datetime.strptime(stamp, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
                for turn in turns:
                    yield {
                        "text": f"{turn['speaker']}: {turn['text']}",
                        "user": sample["sample_id"],
                        "session": name,
                        "source": "user",
                        "observed_at": when.isoformat(),
                        "metadata": {"turn": turn["dia_id"]},
                    }


def memorybank_rows(path: Path) -> Iterator[Row]:
    for user, person in json.loads(path.read_text()).items():
        for day, exchanges in person["history"].items():
            for exchange in exchanges:
                for part, source in [("query", "user"), ("response", "agent")]:
                    if exchange[part].strip():
                        yield {
                            "text": exchange[part],
                            "user": user,
                            "session": day,
                            "source": source,
                            "observed_at": f"{day}T12:00:00+08:00",
                        }


def run(english: list[Row], chinese: list[Row], folder: Path) -> dict[str, float]:
    """Checks every result, and returns the seconds that each command took, start-up included."""
    seconds: dict[str, float] = {}

    def command(step: str, *arguments: object) -> Any:
        program = [str(Path(sys.executable).with_name("memory-ledger")), "--ledger", folder / "m"]
        started = time.perf_counter()
        done = subprocess.run(
            [*program, *map(str, arguments), "--json"], stdout=subprocess.PIPE, check=True
        )
        if step:
            seconds[step] = time.perf_counter() - started
        return json.loads(done.stdout)

    key = command("init", "init")["verifier_key"]
    for language, rows in [("English", english), ("Chinese", chinese)]:
        file = folder / f"{language}.jsonl"
        file.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
        report = command(f"import {len(rows):,} {language} rows", "import", file)
        require(report["imported"] == len(rows), "a row was left out")
    require(command("import the Chinese again", "import", file)["imported"] == 0, "a rerun doubled")

    first, erased = english[0]["user"], chinese[0]["user"]
    hits = command("search in English", "search", "support groups", "--user", first)
    require("support group" in hits[0]["memory"]["text"], "an English phrase was missed")
    hits = command("search in Chinese", "search", "钢琴", "--user", erased)
    require("钢琴" in hits[0]["memory"]["text"], "a Chinese word was missed mid-sentence")

    others = sorted({row["user"] for row in english + chinese} - {erased})
    before = [command("", "list", "--user", user) for user in others]
    count = sum(row["user"] == erased for row in chinese)
    step = f"erase one person's {count} memories"
    receipt = command(step, "erase", "--subject", erased, "--reason", "pipl-47", "--yes")
    require(receipt["erased"] == count, "the receipt miscounts")
    (folder / "receipt.json").write_text(json.dumps(receipt))
    command("verify the receipt", "verify-receipt", folder / "receipt.json", "--key", key)
    require(command("", "list", "--user", erased) == [], "something of the person is left")
    after = [command("", "list", "--user", user) for user in others]
    require(after == before, "the others changed")
    require(sum(map(len, after)) == len(english + chinese) - count, "the others lack rows")
    require(command("verify the ledger", "verify")["ok"], "the ledger did not verify")
    return seconds


def main() -> None:
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    english, chinese = locomo_rows(Path(sys.argv[1])), memorybank_rows(Path(sys.argv[2]))
    with tempfile.TemporaryDirectory() as folder:
        seconds = run(list(english), list(chinese), Path(folder))
    rows = [(step, f"{s:.2f} s", f"{s / seconds['init']:.1f}") for step, s in seconds.items()]
    print(table("", ("Command", "Time", "Against `init`"), rows))


if __name__ == "__main__":
    main()
