"""One tenant's open stores, and the views taken of them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from . import inputs
from .actions.decision import Compensation
from .errors import DeniedError
from .keys.keyring import Keyring
from .rulebook import Rulebooks
from .state.journal import Journal
from .state.view import View
from .store.data import DataRows
from .store.database import Connection, Database
from .vectors.index import Vectors


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    clock: Callable[[], datetime]
    cache_bytes: int
    recovering: bool
    rulebooks: Rulebooks
    vectors: Vectors


class Tenant:
    def __init__(
        self, id: int, name: str, data: Database, keyring: Keyring, options: Options
    ) -> None:
        self.id = id
        self.name = name
        self.data = data
        self.keyring = keyring
        self.recovering = options.recovering
        self.journal = Journal(keyring, options.cache_bytes, recovering=options.recovering)
        self.rulebooks = options.rulebooks
        self.vectors = options.vectors
        self.has_written = False
        self.compensators: dict[str, Callable[[Compensation], object]] = {}
        self._clock = options.clock
        self.vectors.attach(self)

    def now(self) -> int:
        return inputs.instant(self._clock(), "the clock's time")

    def view(self, connection: Connection, size: int | None = None) -> View:
        rows = DataRows(connection, self.id)
        return View(rows, self.keyring, self.journal.tip(rows), self.now(), size)

    @contextmanager
    def reading(self, size: int | None = None) -> Iterator[View]:
        with self.data.read() as connection:
            yield self.view(connection, size)

    @contextmanager
    def noting(self, *, durable: bool = False) -> Iterator[View]:
        """A write that is not in the log."""
        with self.data.write(self.id, durable=durable) as connection:
            yield self.view(connection)

    def anchor(self) -> None:
        """Makes a rollback to before this moment detectable."""
        while True:
            with self.data.read() as connection:
                if self.journal.anchor(DataRows(connection, self.id)):
                    return

    def sign_checkpoint(self, view: View) -> str:
        """Anchored before it is released, so that no rollback can lead to a rival of it."""
        self.require_writable()
        self.anchor()
        return self.journal.sign(view.tip.frontier)

    def require_writable(self) -> None:
        if self.recovering:
            raise DeniedError(
                "A ledger opened with recovering=True writes and signs nothing.", code="recovering"
            )

    def close(self) -> None:
        self.journal.stop()
        try:
            if self.has_written:
                self.has_written = False
                self.anchor()
        finally:
            self.data.close()
            self.keyring.database.close()
