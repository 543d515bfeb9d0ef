import re

import pytest

import memory_ledger

from . import interface, python_surface


@pytest.fixture(scope="module")
def now():
    return interface.current()


@pytest.fixture(scope="module")
def differences(now):
    return interface.compare(interface.parse(interface.FILE.read_text(encoding="utf-8")), now)


def test_nothing_that_was_released_is_gone_or_changed(differences):
    if breaks := differences[0]:
        pytest.fail(interface.explain(breaks), pytrace=False)


def test_every_addition_is_recorded(differences):
    if additions := differences[1]:
        advice = "Once released, these are kept for good. If that is meant, run `make interface`:"
        pytest.fail("\n  ".join([advice, *additions]), pytrace=False)


def test_every_result_type_can_be_imported(now):
    defined = {
        name
        for file in (interface.FILE.parents[2] / "ledger").rglob("*.py")
        for name in re.findall(r"(?m)^class (\w+)", file.read_text(encoding="utf-8"))
    }
    results = (
        part
        for thing, parts in now.items()
        for part in parts
        if thing.startswith("python") and (part.startswith("->") or not thing.endswith(")"))
    )
    named = {name for part in results for name in re.findall(r"\w+", part)}
    named.remove("Opening")  # What is awaited to open something, and not a result.
    assert "Memory" in named & defined
    assert named & defined <= set(memory_ledger.__all__)


def test_no_private_module_is_named(now):
    assert not [thing for thing in now if "memory_ledger." in thing]


def changes(old, new):
    return interface.compare(*({"f": python_surface.signature(each)} for each in (old, new)))


@pytest.mark.parametrize(
    "new",
    [
        lambda text, other: 0,
        lambda other, text, *, limit=10: 0,
        lambda text, other, *, limit=20: 0,
        lambda text, other, *, count=10: 0,
        lambda text, *, other, limit=10: 0,
        lambda text, other, *, limit=10, needed: 0,
    ],
)
def test_an_incompatible_signature_is_a_break(new):
    assert changes(lambda text, other, *, limit=10: 0, new)[0]


def test_an_optional_argument_is_an_addition():
    found = changes(lambda text: 0, lambda text, *, limit=10: 0)
    assert found == ([], ["f: limit: Any = 10"])


def test_the_command_records_an_addition_and_refuses_a_removal(tmp_path):
    file = tmp_path / "interface.txt"
    interface.record(file, {"code busy": []})
    interface.record(file, grown := {"code busy": [], "command list": ["--json", "!--user VALUE"]})
    with pytest.raises(SystemExit, match=r"(?s)breaks the release.*code busy: is gone"):
        interface.record(file, {"command list": grown["command list"]})
    assert interface.parse(file.read_text()) == grown
