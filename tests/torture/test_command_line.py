"""Under a fault the command ends with status 1 and one message, and shows no traceback."""

from contextlib import contextmanager
from functools import partial

import pytest

from ..cli.conftest import run
from ..store.disk import DATA, KEYS, ROOT
from .disks import PAGE, FileSizeLimit, in_child, obey_modes, read_only

__all__ = ["run"]

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")


@contextmanager
def replaced(name, change, folder):
    whole = (folder / name).read_bytes()
    (folder / name).write_bytes(change(whole))
    yield
    (folder / name).write_bytes(whole)


FAULTS = {
    "has room": lambda folder: FileSizeLimit(folder).full(),
    "Make it writable": read_only,
    "ledger.db is damaged": partial(replaced, DATA, lambda whole: whole[: 3 * PAGE]),
    "keys are not in the key store": partial(replaced, KEYS, lambda whole: b""),
    "root key does not open": partial(replaced, ROOT, lambda whole: b"ab" * 32),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_fault_gives_one_message_and_service_returns(run, tmp_path, cause):
    def work():
        obey_modes()
        with FAULTS[cause](tmp_path / "memory"):
            results = [command(*words, status=1) for words in (remember, ("search", "tea"))]
        for result in results:
            assert (result.out, result.err.count("\n")) == ("", 1)
            assert cause in result.err
        command(*remember)
        assert "Likes tea" in command("search", "tea").out
        command("verify")

    command, remember = partial(run, "--ledger", "memory"), ("remember", "Likes coffee")
    command("remember", "Likes tea")
    in_child(work)
