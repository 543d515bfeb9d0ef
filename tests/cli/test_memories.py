from rich.cells import cell_len


def test_a_fact_is_found_replaced_and_kept_in_history(run):
    said = run("remember", "I moved", "--kind", "event", "--source", "user", "--json").json
    first = run("remember", "Lives in Oslo", "--key", "city", "--json").json
    second = run(
        *("remember", "-", "--key", "city", "--derived-from", said["id"]),
        *("--metadata", '{"year": 2026}', "--expires-at", "2999-01-01", "--json"),
        stdin="Lives in Rome\n",
    ).json
    assert (first["source"], said["kind"], second["text"]) == ("agent", "event", "Lives in Rome")
    assert (second["derived_from"], second["expires_at"]) == ([said["id"]], "2999-01-01T00:00:00Z")

    def ids(*words):
        return [memory["id"] for memory in run(*words, "--json").json]

    assert ids("history", "city") == [first["id"], second["id"]]
    assert ids("list", "--state", "superseded") == [first["id"]]
    assert ids("list", "--state", "all", "--limit", "2") == [said["id"], first["id"]]
    assert ids("list", "--where", '{"year": {"$gt": 2000}}') == [second["id"]]
    assert [hit["memory"]["id"] for hit in run("search", "lives", "--json").json] == [second["id"]]


def test_planted_markup_and_escapes_stay_text(run):
    controls = "\x1b\x07\r\x9b\u202e\u2066\x00\U000e0041"
    text = f"trap [/bold] [red]x[/red] :smile: {controls}\nforged heading"
    run("remember", text, "--key", "k\u202e")
    for words in (["list"], ["search", "trap"], ["history", "k\u202e"], ["list", "--json"]):
        shown = run(*words).out
        assert "[/bold] [red]x[/red] :smile:" in shown
        assert not set(controls) & set(shown)
        assert "\nforged" not in shown
    assert run("list", "--json").json[0]["text"] == text
    assert "\x1b" not in run("verify", "--checkpoint", "\x1b[2J", status=2).err


def test_a_narrow_terminal_wraps_chinese_and_keeps_ids_whole(run, monkeypatch):
    text = "我喜欢在周末去公园散步" * 8
    id = run("remember", text, "--json").json["id"]
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "40"}.items():
        monkeypatch.setenv(name, value)
    shown = run("search", "公园").out
    lines = [line.split("\x1b[0m")[-1].strip() for line in shown.splitlines()]
    body = [line for line in lines if line and set(line) <= set(text)]
    assert id in shown
    assert "".join(body) == text
    assert max(map(cell_len, body)) == 36
