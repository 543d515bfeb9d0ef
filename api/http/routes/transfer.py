"""Imports and exports."""

import io
from typing import Literal

import msgspec

from memory_ledger import ExportReport, ImportReport, InvalidInputError

from ..bodies import Model
from ..operation import Call, Routes, arguments

routes = Routes("Import and export")


class ImportRequest(Model):
    """Give `content`, the text of one file, or `files`: each file's bytes in base64, by its name
    or its path within a folder. `user` applies to the rows that name none. No role gives a source
    above `source`, unless `trust_sources` or `restore` is set."""

    content: str | None = None
    files: dict[str, bytes] | None = None
    user: str = "default"
    source: str = "external:import"
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    columns: dict[str, str] | None = None
    date_order: str | None = None
    timezone: str | None = None
    trust_sources: bool = False
    restore: bool = False
    dry_run: bool = False


class ExportRequest(Model):
    """Without `user`, it is the whole tenant's. Give every page the same `user` and `format`."""

    user: str | None = None
    format: Literal["jsonl", "markdown"] = "jsonl"
    cursor: str | None = None


class ExportPage(msgspec.Struct):
    """The texts of all pages, joined, are the file. `cursor` is null on the last."""

    text: str
    cursor: str | None
    report: ExportReport


@routes.write("POST /v1/imports", content='{"text": "Prefers window seats"}\n', user="alice")
def import_memories(call: Call, body: ImportRequest) -> ImportReport:
    """Import a file or a folder. Rows that an earlier import brought are skipped."""
    options = arguments(body)
    content, files = options.pop("content"), options.pop("files")
    if (content is None) == (files is None):
        raise InvalidInputError("Give either content or files.")
    # Never a temporary file, which erasure would not reach.
    if content is not None:
        # The library names a line with a lone surrogate.
        files, options["encoding"] = io.BytesIO(content.encode(errors="surrogatepass")), "utf-8"
    return call.ledger.import_file(files, **options, principal=call.principal)


@routes.read("POST /v1/exports", user="alice")
def export_memories(call: Call, body: ExportRequest) -> ExportPage:
    """Fetch a user's memories, or the tenant's, a page at a time. No erasure reaches the copy."""
    return ExportPage(*call.ledger.export_page(**arguments(body), principal=call.principal))
