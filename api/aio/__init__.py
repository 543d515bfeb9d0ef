"""The ledger for asyncio, embedded or behind a server. No call blocks the event loop."""

from .ledger import AsyncLedger, connect_async
from .session import AsyncSession, AsyncTransaction

__all__ = ["AsyncLedger", "AsyncSession", "AsyncTransaction", "connect_async"]
