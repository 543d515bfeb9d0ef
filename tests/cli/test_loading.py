import pytest


@pytest.mark.parametrize("content", ["{", "a = ", '{"actoins": {}}', "actions = 3"])
def test_bad_settings_leave_no_ledger(run, tmp_path, content):
    (tmp_path / "settings").write_text(content)
    run("init", "--settings", "settings", status=2)
    assert not (tmp_path / "memory").exists()


def test_a_second_init_keeps_the_key(run):
    first, second = run("init", "--json").json, run("init", "--json").json
    assert (first["created"], second["created"]) == (True, False)
    assert run("init").out == first["verifier_key"] + "\n"


def test_import_names_a_bad_row_and_skips_on_a_rerun(run, tmp_path):
    good = '{"text": "tea"}\n{"text": "茶", "user": "li"}\n'
    (tmp_path / "rows").write_text(good + '{"txt": 1}\n', encoding="utf-8")
    assert "line 3" in run("import", "rows", status=2).err.lower()
    assert not (tmp_path / "memory").exists()
    (tmp_path / "rows").write_text(good, encoding="utf-8")
    assert "Imported 2 of 2 rows" in run("import", "rows", "-u", "ann").out
    again = run("import", "rows", "-u", "ann", "--json").json
    assert again == {"rows": 2, "imported": 0, "skipped": 2}
    [memory] = run("list", "-u", "ann", "--json").json
    assert (memory["text"], memory["source"]) == ("tea", "external:import")
