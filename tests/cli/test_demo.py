from rich.cells import cell_len

from memory_ledger import Ledger, Report


def test_the_demo_fits_one_screen_and_leaves_nothing(run, tmp_path):
    lines = run("demo").out.splitlines()
    assert 6 < len(lines) < 40
    assert max(map(cell_len, lines)) <= 80
    assert not list(tmp_path.iterdir())


def test_the_demo_fails_if_the_edit_goes_unnoticed(run, monkeypatch):
    monkeypatch.setattr(Ledger, "verify", lambda self: Report((), 0, 0))
    told = run("demo", "--json", status=1).json
    assert told["ok"] is False
    assert [step["ok"] for step in told["steps"]] == [True, True, True, False, True, True]
