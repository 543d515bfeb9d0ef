"""One worker's open ledgers, one per tenant, and the threads that their blocking calls run in."""

import asyncio
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar
from weakref import WeakValueDictionary

from memory_ledger import Ledger

from . import logs
from .config import Limits

_Result = TypeVar("_Result")


@dataclass(slots=True)
class _Slot:
    ledger: Ledger | None = None
    borrowers: int = 0
    opening: threading.Lock = field(default_factory=threading.Lock)


class Ledgers:
    def __init__(self, open_ledger: Callable[[str], Ledger], limits: Limits) -> None:
        self._open, self._limits = open_ledger, limits
        self._slots: OrderedDict[str, _Slot] = OrderedDict()
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(limits.threads, thread_name_prefix="ledger")
        self._shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def run(self, tenant: str, work: Callable[[Ledger], _Result]) -> _Result:
        """A tenant gets only a share of the threads, so its stalled database stalls no other."""

        def borrow_and_work() -> _Result:
            with self._borrow(tenant) as ledger:
                return work(ledger)

        share = self._shares.setdefault(tenant, asyncio.Semaphore(self._limits.threads_per_tenant))
        async with share:
            return await asyncio.get_running_loop().run_in_executor(self._threads, borrow_and_work)

    @contextmanager
    def _borrow(self, tenant: str) -> Iterator[Ledger]:
        with self._lock:
            slot = self._slots.setdefault(tenant, _Slot())
            self._slots.move_to_end(tenant)
            slot.borrowers += 1
        try:
            with slot.opening:
                if slot.ledger is None:
                    slot.ledger = self._open(tenant)
            yield slot.ledger
        finally:
            with self._lock:
                slot.borrowers -= 1
                if slot.ledger is None and not slot.borrowers:
                    del self._slots[tenant]
                surplus = self._take_idle(keep=self._limits.open_tenants)
            _close(surplus)

    def _take_idle(self, keep: int) -> list[Ledger]:
        """The least recently used go first. One that is in use stays, even past the limit."""
        if len(self._slots) <= keep:
            return []
        opened = {name: slot.ledger for name, slot in self._slots.items() if slot.ledger}
        idle = [name for name in opened if not self._slots[name].borrowers]
        leaving = idle[: max(len(opened) - keep, 0)]
        for name in leaving:
            del self._slots[name]
        return [opened[name] for name in leaving]

    async def keep_tidy(self) -> None:
        while True:
            await asyncio.sleep(self._limits.tidy_seconds)
            with self._lock:
                tenants = [name for name, slot in self._slots.items() if slot.ledger]
            await asyncio.gather(*map(self._tidy, tenants))

    async def _tidy(self, tenant: str) -> None:
        try:
            if count := await self.run(tenant, Ledger.tidy):
                logs.note("tidied", tenant=tenant, count=count)
        except Exception as error:
            logs.failure("tidy_failed", error, tenant=tenant)

    def close(self) -> None:
        """Waits for the calls in hand, and then closes every ledger."""
        self._threads.shutdown(cancel_futures=True)
        with self._lock:
            ledgers = self._take_idle(keep=0)
        _close(ledgers)
        logs.note("stopped", ledgers_closed=len(ledgers))


def _close(ledgers: list[Ledger]) -> None:
    for ledger in ledgers:
        try:
            ledger.close()
        except Exception as error:
            logs.failure("close_failed", error)
