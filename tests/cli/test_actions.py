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


def test_an_action_is_confirmed_used_once_completed_and_compensated(run, remember):
    rules = '{"actions": {"pay": {"confirm": true, "arguments": {"to": {"key": "account"}}}}}'
    run("init", "--settings", "-", stdin=rules)
    fact = remember("Pay 0012345", "--key", "account", "--source", "user")
    call = "pay", "--arg", "to=0012345"
    asked = run("authorize", *call, "--json", status=3).json["id"]
    assert run("decision", "use", asked, *call, "--json", status=1).code == "not_allowed"
    run("decision", "confirm", asked, "-u", "bob", status=1)

    id = run("decision", "confirm", asked, "--json").json["id"]
    other = run("decision", "use", id, "pay", '{"to": "9"}', "--json", status=1)
    assert other.code == "decision_mismatch"
    assert run("decision", "use", id, *call, "--json").json["status"] == "used"
    assert run("decision", "use", id, *call, "--json", status=1).code == "decision_spent"
    run("decision", "complete", id, "--evidence", "Done", "--source", "agent", status=2)
    assert "done" in run("decision", "complete", id, "--evidence", "-", stdin="Booked\n").out
    assert run("compensation", "list", "--json").json == []

    run("revoke", fact, "--reason", "wrong")
    [item] = run("compensation", "list", "--json").json
    assert (item["decision"]["id"], item["cause"]) == (id, fact)
    assert id in run("compensation", "list").out
    run("compensation", "close", id, "--evidence", "Recalled")
    assert run("compensation", "list", "--json").json == []
    assert run("decision", "show", id, "--json").json["status"] == "compensated"


def test_a_failed_action_is_recorded_as_failed(run):
    run("init", "--settings", "-", stdin='{"actions": {"ping": {}}}')
    id = run("authorize", "ping", "--json").json["id"]
    done = run("decision", "complete", id, "--evidence", "Timed out", "--failed", "--json")
    assert done.json["status"] == "failed"
