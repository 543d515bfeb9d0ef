"""Evidence from a server. Each piece is checked here, against the pinned key."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping

import msgspec

from memory_ledger import (
    BundleReport,
    Disclosure,
    InvalidInputError,
    Principal,
    check_arguments,
    verify_bundle,
    verify_disclosure,
)

from .calls import Calls, require_none
from .conversation import given
from .pinning import PinnedLog, other_proof


class _Page(msgspec.Struct):
    text: str
    cursor: str | None


class RemoteEvidence:
    def __init__(self, calls: Calls, log: PinnedLog) -> None:
        self._calls = calls
        self._log = log

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        disclose: Iterable[str] = (),
        progress: Callable[[int, int], None] | None = None,
        principal: Principal | None = None,
    ) -> BundleReport:
        """Writes the whole log to a new file, for `verify_bundle`, and checks it on the way.

        It holds no content but that of the memories and decisions whose ids are in `disclose`.
        """
        require_none(principal)
        ids, log, known = _ids(disclose), self._log, self._log.latest
        if not isinstance(path, str | os.PathLike):
            raise InvalidInputError("path must be the path of a file.")

        def pieces() -> Iterator[bytes]:
            text, cursor = self.export_page(disclose=ids)
            yield text.encode()
            while cursor is not None:
                text, cursor = self.export_page(cursor=cursor, disclose=ids)
                if not text:
                    raise other_proof()
                yield text.encode()

        report = verify_bundle(
            pieces(),
            log.key,
            checkpoint=known,
            witnesses=log.witnesses,
            save_as=path,
            progress=progress,
        )
        if {record.id for record in report.disclosed} != set(ids):
            os.unlink(path)
            raise other_proof()
        log.admit(report.checkpoint, known)
        return report

    def export_page(
        self,
        *,
        cursor: str | None = None,
        disclose: Iterable[str] = (),
        principal: Principal | None = None,
    ) -> tuple[str, str | None]:
        """About 4 MiB of a bundle's text, and the next cursor, or None at the end. Give every page
        the same `disclose`. The texts, joined, are the bundle, which is yet to be verified."""
        body = given(cursor=cursor) | {"disclose": _ids(disclose)}
        page = self._calls.ask("evidence/bundle", body, principal, slow=True).read(_Page)
        return page.text, page.cursor

    def disclose(self, id: str, *, principal: Principal | None = None) -> Disclosure:
        """One memory or decision in the clear, with its proof, for `verify_disclosure`.

        No erasure reaches the copy. The disclosure is logged as a read.
        """
        body, log, known = check_arguments(id=id), self._log, self._log.latest
        reply = self._calls.ask("evidence/disclosure", body, principal, slow=True)
        disclosure = verify_disclosure(reply.content, log.key, witnesses=log.witnesses)
        if disclosure.id != body["id"]:
            raise other_proof()
        log.admit(disclosure.checkpoint, known)
        return disclosure

    def cosign(self, *, principal: Principal | None = None) -> str:
        """The newest checkpoint, cosigned by at least the quorum of the ledger's witnesses."""
        log, known = self._log, self._log.latest
        note = self._calls.ask("evidence/cosign", {}, principal, slow=True).field("checkpoint", str)
        if log.witnesses is not None:
            log.witnesses.check(note)
        log.admit(note, known)
        return note


def _ids(disclose: object) -> list[str]:
    if disclose is None:
        return []
    if isinstance(disclose, str | bytes | Mapping) or not isinstance(disclose, Iterable):
        raise InvalidInputError("disclose must be a list of ids.")
    return [check_arguments(id=id)["id"] for id in disclose]
