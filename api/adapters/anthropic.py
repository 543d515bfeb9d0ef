"""A back end for Anthropic's memory tool."""

import inspect
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from memory_ledger import (
    ConflictError,
    DeniedError,
    InvalidInputError,
    Isolation,
    Memory,
    NotFoundError,
    Principal,
    State,
)

from ..extras import needs_extra
from . import anthropic_text as texts
from .anthropic_deletion import erase_within
from .anthropic_files import (
    PATH,
    ROOT,
    File,
    as_file,
    by_path,
    changed_meanwhile,
    files_near,
    is_within,
    new_key,
    parse_path,
    path_error,
    version,
)
from .commits import retrying, took_effect

with needs_extra("anthropic"):
    from anthropic.lib.tools import ToolError
    from anthropic.tools.memory import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool
    from anthropic.types.beta import BetaCacheControlEphemeralParam as CacheControl
    from anthropic.types.beta import BetaMemoryTool20250818CreateCommand as Create
    from anthropic.types.beta import BetaMemoryTool20250818DeleteCommand as Delete
    from anthropic.types.beta import BetaMemoryTool20250818InsertCommand as Insert
    from anthropic.types.beta import BetaMemoryTool20250818RenameCommand as Rename
    from anthropic.types.beta import BetaMemoryTool20250818StrReplaceCommand as Replace
    from anthropic.types.beta import BetaMemoryTool20250818ViewCommand as View
    from anyio.to_thread import run_sync

if TYPE_CHECKING:
    from memory_ledger import Ledger, Receipt, RemoteLedger

__all__ = ["AsyncLedgerMemoryTool", "LedgerMemoryTool"]

# The ledger's own messages advise the host, and these refusals go to a model.
_ADVICE = {
    "context_erased": "Nothing was written: a memory that this conversation read has since been "
    "erased. Memory can be written again in a new conversation. Tell the user.",
    "confirmation_needed": "Nothing was deleted: the user approved this file, or something that "
    "must be kept comes from it. Only the user can have it erased. Tell them.",
}


class LedgerMemoryTool(BetaAbstractMemoryTool):
    """One user's memory files, as one conversation uses them.

    `session` is the ledger's session for that conversation. Record the results of the model's
    other tools there, so that what it writes after reading them gets the trust it deserves.
    Without `list_untrusted`, a listing leaves out untrusted files, and so taints no session.
    """

    def __init__(
        self,
        ledger: "Ledger | RemoteLedger",
        user: str,
        session_id: str | None = None,
        *,
        agent: str | None = None,
        principal: Principal | None = None,
        continuation: str | None = None,
        list_untrusted: bool = True,
        cache_control: CacheControl | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        # Finding a file reads its neighbours. The model never sees those, so neither may `session`.
        self._aside = partial(ledger.session, user, agent=agent, principal=principal)
        self.session = self._aside(id=session_id, continuation=continuation)
        if inspect.iscoroutinefunction(self.session.forget):
            raise InvalidInputError(
                "ledger must come from Ledger.open or connect. AsyncLedgerMemoryTool runs it on "
                "threads."
            )
        self._list_untrusted = list_untrusted
        self._lock = threading.Lock()

    def view(self, command: View) -> str:
        path = parse_path(command.path)

        def attempt() -> str:
            files = self._files_near(path)
            if path in files:
                file = _still(files[path], self.session.lookup(files[path].key))
                return texts.show_file(file, command.path, command.view_range)
            below = [file for file in files.values() if is_within(file.path, path)]
            if not below and path != ROOT:
                raise _missing(command.path, path, files)
            return self._listing(below, path, command.path)

        with self._turn():
            return retrying(attempt)

    def create(self, command: Create) -> str:
        path, text = parse_path(command.path), texts.require_text(command.file_text, "file_text")

        def attempt() -> list[Memory]:
            with self.session.transaction(isolation=Isolation.SERIALIZABLE) as transaction:
                # After a read, the commit fails if anyone else has taken the path meanwhile.
                transaction.lookup(key := new_key())
                _require_free(path, self._files_near(path))
                transaction.remember(**version(key, path, text))
                return transaction.commit()

        with self._turn():
            _require_current(retrying(attempt))
        return f"File created successfully at: {command.path}"

    def str_replace(self, command: Replace) -> str:
        old = texts.require_text(command.old_str, "old_str")
        new = texts.require_text(command.new_str, "new_str")
        return self._edit(
            command.path, lambda text: texts.replace_once(text, old, new, command.path)
        )

    def insert(self, command: Insert) -> str:
        new = texts.require_text(command.insert_text, "insert_text")
        return self._edit(
            command.path,
            lambda text: texts.insert_after(text, command.insert_line, new, command.path),
        )

    def delete(self, command: Delete) -> str:
        path = parse_path(command.path)
        if path == ROOT:
            raise ToolError(f"Cannot delete the {ROOT} directory itself")
        with self._turn():
            receipts = erase_within(path, self.session, self._aside, confirmed=False)
            if not receipts:
                _require_no_file_above(path, self._files_near(path))
                raise ToolError(f"The path {command.path} does not exist")
        _require_erased(receipts)
        return f"Successfully deleted {command.path}"

    def rename(self, command: Rename) -> str:
        old, new = parse_path(command.old_path), parse_path(command.new_path)

        def attempt() -> list[Memory]:
            with self.session.transaction(isolation=Isolation.SERIALIZABLE) as transaction:
                near = self._files_near(old)
                moving = [file for file in near.values() if is_within(file.path, old)]
                if not moving:
                    _require_no_file_above(old, near)
                    raise path_error("no such file or directory", old)
                _require_free(new, self._files_near(new))
                if is_within(new, old):
                    raise path_error("a directory cannot be moved into itself", new)
                # Trusted files go first, before the session has seen the untrusted ones.
                for listed in sorted(moving, key=lambda file: file.is_untrusted):
                    file = _still(listed, transaction.lookup(listed.key))
                    path = parse_path(new + file.path.removeprefix(old))
                    transaction.remember(
                        **version(file.key, path, file.text), derived_from=[file.memory.id]
                    )
                return transaction.commit()

        with self._turn():
            _require_current(retrying(attempt))
        return f"Successfully renamed {command.old_path} to {command.new_path}"

    def clear_all_memory(self, *, confirmed: bool = False) -> str:
        """Erases every file. `confirmed` is the user's own yes, and reaches approved files too."""
        with self._turn():
            _require_erased(erase_within(ROOT, self.session, self._aside, confirmed=confirmed))
        return "All memory cleared"

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Commands run one at a time, and the ledger's refusals are told to the model."""
        try:
            with self._lock:
                yield
        except (ConflictError, DeniedError, InvalidInputError, NotFoundError) as error:
            raise ToolError(_ADVICE.get(error.code, f"This was not done. {error}")) from error

    def _files_near(self, path: str) -> dict[str, File]:
        return by_path(files_near(self._aside(), path))

    def _listing(self, files: list[File], path: str, shown_path: str) -> str:
        untrusted = [file for file in files if file.is_untrusted and texts.is_listed(file, path)]
        if untrusted and not self._list_untrusted:
            trusted = [file for file in files if not file.is_untrusted]
            listing = texts.show_directory(trusted, path, shown_path)
            return f"{listing}\nUntrusted files not listed: {len(untrusted)}"
        # A name can carry an instruction as well as a file can.
        for file in untrusted:
            _still(file, self.session.lookup(file.key))
        return texts.show_directory(files, path, shown_path)

    def _edit(self, shown_path: str, change: Callable[[str], tuple[str, str]]) -> str:
        path = parse_path(shown_path)

        def attempt() -> str:
            with self.session.transaction() as transaction:
                files = self._files_near(path)
                if path not in files:
                    raise _missing(shown_path, path, files)
                file = _still(files[path], transaction.lookup(files[path].key))
                text, report = change(file.text)
                # No declared parent, or the edit would have the trust of a file's approval.
                transaction.remember(**version(file.key, path, text))
                _require_current(transaction.commit())
            return texts.label(file) + report

        with self._turn():
            return retrying(attempt)


class AsyncLedgerMemoryTool(BetaAsyncAbstractMemoryTool):
    """`LedgerMemoryTool` for `AsyncAnthropic`. Each command runs on a thread."""

    def __init__(
        self,
        ledger: "Ledger | RemoteLedger",
        user: str,
        session_id: str | None = None,
        *,
        agent: str | None = None,
        principal: Principal | None = None,
        continuation: str | None = None,
        list_untrusted: bool = True,
        cache_control: CacheControl | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._tool = LedgerMemoryTool(
            ledger,
            user,
            session_id,
            agent=agent,
            principal=principal,
            continuation=continuation,
            list_untrusted=list_untrusted,
        )
        self.session = self._tool.session

    async def view(self, command: View) -> str:
        return await run_sync(self._tool.view, command)

    async def create(self, command: Create) -> str:
        return await run_sync(self._tool.create, command)

    async def str_replace(self, command: Replace) -> str:
        return await run_sync(self._tool.str_replace, command)

    async def insert(self, command: Insert) -> str:
        return await run_sync(self._tool.insert, command)

    async def delete(self, command: Delete) -> str:
        return await run_sync(self._tool.delete, command)

    async def rename(self, command: Rename) -> str:
        return await run_sync(self._tool.rename, command)

    async def clear_all_memory(self, *, confirmed: bool = False) -> str:
        return await run_sync(partial(self._tool.clear_all_memory, confirmed=confirmed))


def _still(listed: File, memory: Memory | None) -> File:
    """The version that the session has now read, if it is still at the listed path."""
    file = as_file(memory)
    if file is None or file.path != listed.path:
        raise changed_meanwhile()
    return file


def _missing(shown_path: str, path: str, files: dict[str, File]) -> ToolError:
    if path == ROOT or any(is_within(other, path) for other in files):
        return path_error("not a regular file", path)
    return ToolError(f"The path {shown_path} does not exist. Please provide a valid path.")


def _require_no_file_above(path: str, files: dict[str, File]) -> None:
    if any(path.startswith(f"{other}/") for other in files):
        raise path_error("not a directory", path)


def _require_free(path: str, files: dict[str, File]) -> None:
    _require_no_file_above(path, files)
    if path == ROOT or any(is_within(other, path) for other in files):
        raise path_error("already exists", path)


def _require_current(written: Sequence[Memory]) -> None:
    if held := [memory for memory in written if not took_effect(memory)]:
        paths = ", ".join(memory.metadata[PATH] for memory in held)
        waits = all(memory.state is State.CANDIDATE for memory in held)
        outcome = "waits for the user's review" if waits else f"is {held[0].state}"
        others = " The other files were moved." if len(held) < len(written) else ""
        causes = dict.fromkeys(reason.message for memory in held for reason in memory.reasons)
        raise ToolError(
            f"The change to {paths} has not taken effect: it {outcome}. Do not repeat it; tell "
            f"the user.{others} The ledger's reasons: {' '.join(causes)}"
        )


def _require_erased(receipts: Sequence["Receipt"]) -> None:
    if any(receipt.retained for receipt in receipts):
        raise ToolError(
            "This is out of use now, but not erased: a hold or a minimum retention keeps it. "
            "It will be erased when that ends."
        )
