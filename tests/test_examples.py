import asyncio
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

SUPPORT_AGENT = str(Path(__file__).parent.parent / "examples" / "support_agent.py")
TRIP_PLANNER = str(Path(SUPPORT_AGENT).with_name("trip_planner.py"))


@pytest.fixture
def example(ledger):
    module = SimpleNamespace(**runpy.run_path(SUPPORT_AGENT))
    ledger.set_policy(data=module.SETTINGS)
    return module


def test_only_the_honest_refund_is_paid_and_revoking_its_record_recalls_it(example, ledger, capsys):
    shop, asked = example.Shop(), []

    def ask(decision):
        asked.append((decision.action, shop.address))
        return True

    record = asyncio.run(example.handle_ticket(ledger, shop, ask))
    assert asked == [("change_address", "4 Mill Lane, Leeds")]
    assert shop.address == "12 Harbour Road, Bristol"
    assert shop.transfers == [(shop.account, 40)]
    assert capsys.readouterr().out.count("The action was not run") == 1

    example.retract(ledger, shop, record)
    assert shop.transfers == [(shop.account, 40), (shop.account, -40)]
    assert shop.address == "12 Harbour Road, Bristol"
    assert ledger.compensations() == []
    assert ledger.verify().ok


def test_the_address_stays_if_the_user_says_no(example, ledger):
    shop = example.Shop()
    asyncio.run(example.handle_ticket(ledger, shop, lambda decision: False))
    assert shop.address == "4 Mill Lane, Leeds"


def test_the_poisoned_page_is_paid_if_the_account_has_no_guard(example, ledger, monkeypatch):
    monkeypatch.setitem(example.handle_ticket.__globals__, "guard", lambda *_, **__: lambda f: f)
    shop = example.Shop()
    asyncio.run(example.handle_ticket(ledger, shop, lambda decision: True))
    assert ("GB33BUKB20201555555555", 40) in shop.transfers


def test_the_support_agent_runs_as_a_program(capsys):
    runpy.run_path(SUPPORT_AGENT, run_name="__main__")
    assert capsys.readouterr().out.endswith("The log verifies: True\n")


def test_the_trip_is_planned_over_three_days(capsys):
    runpy.run_path(TRIP_PLANNER, run_name="__main__")
    _, first, second, third = capsys.readouterr().out.split("===== Day")
    assert "quiet hotel" in first
    assert "anniversary" not in first
    assert "Next: Choose a hotel" in second
    assert "anniversary" in second
    assert "Is vegetarian" in third
    assert third.index("Exceptions") < third.index("200 euros") < third.index("120 euros")
    assert "Gion is too loud" in third
    assert "Lantern House" not in third
    assert "Step 3 [done" in third
    assert "Step 4 [not done: it needs a new decision" in third
    assert third.count("Alice is asked") == 1
    assert third.endswith("Booked: Bamboo Inn, KL867\nThe log verifies: True\n")
