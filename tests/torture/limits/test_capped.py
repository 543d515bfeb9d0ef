"""Input past a limit is refused by name, and input at it works, in bounded memory and CPU time."""

import sys

import pytest

from tests.sizes import FULL

from .child import Child
from .trials import TRIALS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps memory")


@pytest.fixture(scope="module")
def child(tmp_path_factory):
    child = Child(lambda: tmp_path_factory.mktemp("capped"))
    yield child
    child.close()
    print(f"limits: {child.trials} inputs under caps on memory and CPU time")


@pytest.mark.parametrize("name", [n for n, trial in TRIALS.items() if FULL or not trial.is_long])
def test_limit_holds(child, name):
    trial, (outcome, message) = TRIALS[name], child.run(name)
    assert outcome == ("works" if trial.words is None else trial.error), message
    assert (trial.words or "") in message
