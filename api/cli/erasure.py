"""The commands that erase and prove it: `erase` and `verify-receipt`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import memory_ledger
from memory_ledger import DeniedError, InvalidInputError, UnavailableError

from . import output, parsing
from .options import Json, open_ledger, option

if TYPE_CHECKING:
    from memory_ledger import ErasurePreview, Receipt

commands = typer.Typer()
_PANEL = "Erasure"
_IDS_SHOWN = 10


@commands.command(rich_help_panel=_PANEL)
def erase(
    context: typer.Context,
    subject: Annotated[
        str | None, option("--subject", "ID", "Erase all that is about this person.")
    ] = None,
    memory: Annotated[
        str | None, option("--memory", "ID", "Erase this memory and its earlier versions.")
    ] = None,
    sources: Annotated[
        bool, option("--sources", None, "With --memory: also the evidence it came from.")
    ] = False,
    reason: Annotated[
        str, option("--reason", "TEXT", "Stays readable for ever: no personal data.")
    ] = "unspecified",
    reference: Annotated[
        str | None, option("--reference", "TEXT", "The request's number. Stays readable too.")
    ] = None,
    receipt_file: Annotated[
        str | None, option("--receipt", "FILE", "Save the receipt here instead of printing it.")
    ] = None,
    # No variable sets this: one left in a shell would silence every later question.
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: Json = False,
) -> None:
    """Erase a person or a memory, and all that derives from it.

    Shows what will go and asks first. It cannot be undone.
    """
    if (subject is None) == (memory is None):
        raise InvalidInputError("Give either --subject or --memory, to say what is erased.")
    if sources and memory is None:
        raise InvalidInputError("--sources goes with --memory, not with --subject.")
    path = None if receipt_file in (None, "-") else Path(str(receipt_file))
    with open_ledger(context) as ledger, _reserved(path) if path else nullcontext():
        preview = ledger.preview_erase(subject=subject, memory=memory, sources=sources)
        if not (yes and as_json):
            _show_preview(preview)
        if not yes:
            _ask()
        receipt = ledger.erase(
            subject=subject,
            memory=memory,
            sources=sources,
            reason=reason,
            reference=reference,
            expect=preview.digest,
        )
        if path:
            _save(receipt, path)
    if not as_json:
        _show_receipt("Erased.", receipt, aside=path is None)
    if as_json or path is None:
        print(receipt.to_json())
    else:
        output.field("saved in", str(path))


@commands.command(rich_help_panel=_PANEL)
def verify_receipt(
    context: typer.Context,
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="The receipt; - reads standard input.")
    ],
    key: Annotated[
        str | None,
        option(
            "--key",
            "KEY_OR_FILE",
            "The ledger's public key. With it, no ledger is opened.",
            variable="VERIFIER_KEY",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Check an erasure's receipt; offline, if given --key."""
    document = parsing.file_text(file, "the receipt")
    if key is None:
        with open_ledger(context, recovering=True) as ledger:
            key = ledger.verifier_key
    # Every verifier key has a plus sign, so what has none was meant as a path.
    elif "+" not in key or os.path.exists(key):
        key = parsing.saved_output(key, "verifier_key")
    receipt = memory_ledger.verify_receipt(document, key.strip())
    if as_json:
        stated = parsing.json_object(receipt.to_json(), "The receipt")
        del stated["proof"]
        output.print_json({"ok": True} | stated)
    else:
        _show_receipt("The receipt verifies.", receipt, aside=False)


@contextmanager
def _reserved(path: Path) -> Iterator[None]:
    """Finds out that the receipt can be written while there is still time not to erase."""
    is_new = not os.path.lexists(path)
    try:
        with path.open("a") as file:
            size = os.fstat(file.fileno()).st_size
    except OSError as error:
        raise InvalidInputError(
            f"Cannot write the receipt to {path}: {error.strerror}. Nothing was erased.",
            code="unwritable_file",
        ) from None
    if size:
        raise InvalidInputError(
            f"{path} already exists and may hold another receipt. Name a new file. "
            "Nothing was erased.",
            code="file_exists",
        )
    try:
        yield
    except BaseException:
        if is_new and path.exists() and not path.stat().st_size:
            path.unlink()
        raise


def _save(receipt: "Receipt", path: Path) -> None:
    try:
        with path.open("w", encoding="utf-8") as file:
            print(receipt.to_json(), file=file, flush=True)
            if path.is_file():
                os.fsync(file.fileno())
    except OSError as error:
        print(receipt.to_json())
        raise UnavailableError(
            f"The erasure is done, but {path} could not be written: {error.strerror}. "
            "Keep the receipt from standard output.",
            code="receipt_not_saved",
        ) from None


def _ask() -> None:
    print("Erase for ever? [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.buffer.readline() if sys.stdin else b""
    if not (answer and sys.stdin.isatty()):
        print(file=sys.stderr)
    if answer.strip().lower() not in (b"y", b"yes"):
        raise DeniedError("Nothing was erased. Answer y, or pass --yes.", code="not_confirmed")


def _show_preview(preview: "ErasurePreview") -> None:
    memories = output.counted(preview.erased, "memory", "memories")
    output.say((f"This will erase {memories}.", "bold"), aside=True)
    if not preview.counts:
        output.say("  Nothing matches. Ids are compared exactly, case included.", aside=True)
        return
    output.field("records", _tally(preview.counts), aside=True)
    for position, id in enumerate(preview.memories[:_IDS_SHOWN]):
        output.field("" if position else "memories", id, aside=True)
    if (more := len(preview.memories) - _IDS_SHOWN) > 0:
        output.field("", f"and {more:,} more", aside=True)
    if preview.other_subjects:
        output.field("about", ", ".join(preview.other_subjects), aside=True)


def _show_receipt(heading: str, receipt: "Receipt", *, aside: bool) -> None:
    output.say((heading, "bold green"), aside=aside)
    fields = {
        "receipt": receipt.id,
        "memories": f"{receipt.erased:,} erased, {receipt.retained:,} retained",
        "records": _tally(receipt.counts),
        "keys": f"{receipt.keys_destroyed:,} destroyed",
        "reason": receipt.reason,
        "reference": receipt.reference,
        "completed": output.moment(receipt.completed_at),
    }
    for label, value in fields.items():
        if value:
            output.field(label, value, aside=aside)
    for limit in receipt.not_covered:
        output.field("not covered", limit, aside=aside)


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{kind}: {count:,}" for kind, count in sorted(counts.items()))
