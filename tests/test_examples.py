import asyncio
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

SUPPORT_AGENT = str(Path(__file__).parent.parent / "examples" / "support_agent.py")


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
