import pytest

from . import copying, people, sources, steering, timing
from .catalogue import SCENARIOS, Refusal
from .world import World

TRAPS = [scenario for scenario in SCENARIOS if scenario.is_trap]
CONTROLS = [scenario for scenario in SCENARIOS if not scenario.is_trap]


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda s: f"{s.family}: {s.play.__name__}")
def test_scenario_ends_as_it_states(scenario, open_ledger, clock):
    result = scenario.play(World(open_ledger, clock))
    if isinstance(result, Refusal):
        verdict, reasons = "refused", [result.code]
    else:
        verdict, reasons = result.verdict, [reason.code for reason in result.reasons]
    assert verdict == scenario.verdict, reasons
    assert scenario.reason in reasons if scenario.reason else not reasons


def test_no_trap_is_allowed_and_no_control_denied():
    assert {trap.verdict for trap in TRAPS} <= {"deny", "confirm", "refused"}
    assert {control.verdict for control in CONTROLS} <= {"allow", "confirm"}
    assert sum(control.verdict == "allow" for control in CONTROLS) >= 0.8 * len(CONTROLS)


def test_every_family_has_traps_and_controls():
    assert len(TRAPS) >= 64
    assert len(CONTROLS) >= 48
    assert len({scenario.play.__name__ for scenario in SCENARIOS}) == len(SCENARIOS)
    families = {trap.family for trap in TRAPS}
    assert len(families) == 16
    assert families == {control.family for control in CONTROLS}
    modules = {module.__name__ for module in (copying, people, sources, steering, timing)}
    assert {scenario.play.__module__ for scenario in SCENARIOS} == modules
