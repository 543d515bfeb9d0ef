def test_only_an_allowed_action_exits_with_zero(run, tmp_path):
    rules = '[actions.pay.arguments]\nto = {key = "account"}\namount = {max = 100}\n'
    (tmp_path / "rules.toml").write_text(rules)
    run("init", "--settings", "rules.toml")
    id = run("remember", "Pay 0012345", "--key", "account", "--source", "user", "--json").json["id"]

    allowed = run("authorize", "pay", "--arg", "to=0012345", "--arg", "amount=9.5", "--json").json
    assert (allowed["allowed"], allowed["support"]) == (True, [id])
    assert allowed["arguments"] == {"to": "0012345", "amount": 9.5}
    denied = run("authorize", "pay", '{"to": "0012345"}', "--arg", "amount=101", status=1)
    assert "maximum" in denied.out
    unruled = run("authorize", "sing", "--arguments", "{}", "--json", status=3).json
    assert (unruled["allowed"], unruled["verdict"]) == (False, "confirm")
