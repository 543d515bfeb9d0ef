"""Sessions and transactions for asyncio.

The client's classes lend their signatures, which are the library's, and load no database code.
"""

from collections.abc import Callable
from typing import Any, Self, cast

from memory_ledger import Isolation

from ..client import RemoteSession, RemoteTransaction
from .tasks import AsyncTasks
from .threads import Opening, Twin, awaitable, finish, iterable, run


class _AsyncVerbs(Twin):
    record = awaitable(RemoteSession.record)
    remember = awaitable(RemoteSession.remember)
    add_rule = awaitable(RemoteSession.add_rule)
    explain = awaitable(RemoteSession.explain)
    get = awaitable(RemoteSession.get)
    lookup = awaitable(RemoteSession.lookup)
    history = awaitable(RemoteSession.history)
    page = awaitable(RemoteSession.page)
    memories = iterable(RemoteSession.memories)
    search = awaitable(RemoteSession.search)
    context = awaitable(RemoteSession.context)


class AsyncTransaction(_AsyncVerbs):
    """It commits on leaving an `async with` block, and aborts on an error or cancellation."""

    commit = awaitable(RemoteTransaction.commit)

    @property
    def id(self) -> str | None:
        """None unless it is shared."""
        return getattr(self._blocking, "id", None)

    async def abort(self) -> None:
        await finish(self._threads, self._blocking.abort)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await finish(self._threads, lambda: self._blocking.__exit__(*error))


class AsyncSession(_AsyncVerbs):
    """Made by `AsyncLedger.session`. Tasks may share it."""

    reset_context = awaitable(RemoteSession.reset_context)
    ingest = awaitable(RemoteSession.ingest)
    extract = awaitable(RemoteSession.extract)
    consolidate = awaitable(RemoteSession.consolidate)
    compact = awaitable(RemoteSession.compact)
    expand = awaitable(RemoteSession.expand)
    candidates = awaitable(RemoteSession.candidates)
    approve = awaitable(RemoteSession.approve)
    reject = awaitable(RemoteSession.reject)
    revoke = awaitable(RemoteSession.revoke)
    forget = awaitable(RemoteSession.forget)
    correct = awaitable(RemoteSession.correct)
    pause = awaitable(RemoteSession.pause)
    resume = awaitable(RemoteSession.resume)
    stale = awaitable(RemoteSession.stale)
    renew = awaitable(RemoteSession.renew)
    authorize = awaitable(RemoteSession.authorize)
    confirm = awaitable(RemoteSession.confirm)
    use = awaitable(RemoteSession.use)
    complete = awaitable(RemoteSession.complete)
    decision = awaitable(RemoteSession.decision)

    @property
    def id(self) -> str:
        return cast(str, self._blocking.id)

    @property
    def user(self) -> str:
        return cast(str, self._blocking.user)

    @property
    def continuation(self) -> str | None:
        return cast(str | None, self._blocking.continuation)

    @property
    def tasks(self) -> AsyncTasks:
        return AsyncTasks(self._blocking.tasks, self._threads)

    def transaction(
        self, *, isolation: Isolation | str = Isolation.SNAPSHOT, shared: bool = False
    ) -> Opening[AsyncTransaction]:
        """Takes a snapshot when it is awaited or entered."""
        return self._open(
            lambda: self._blocking.transaction(isolation=isolation, shared=shared),
            undo=lambda transaction: transaction.abort(),
        )

    def resume_transaction(self, id: str) -> Opening[AsyncTransaction]:
        """A shared transaction that this session began, under the same principal."""
        return self._open(lambda: self._blocking.resume_transaction(id), undo=None)

    def _open(
        self, begin: Callable[[], Any], undo: Callable[[Any], object] | None
    ) -> Opening[AsyncTransaction]:
        async def opening() -> AsyncTransaction:
            return AsyncTransaction(await run(self._threads, begin, undo), self._threads)

        return Opening(opening())
