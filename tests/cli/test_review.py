def active(run):
    return [memory["text"] for memory in run("list", "--json").json]


def test_a_write_that_waits_says_why_and_can_be_approved_or_rejected(run, remember):
    assert run("remember", "Likes tea").err == ""
    warning = run("remember", "Likes jazz", "--confidence", "0.1").err
    [waiting] = run("review", "list", "--json").json
    assert waiting["reasons"][-1]["message"] in warning
    assert f"review approve {waiting['id']}" in warning

    run("review", "approve", waiting["id"], "-u", "bob", status=1)
    run("review", "approve", waiting["id"])
    run("review", "reject", remember("Likes golf", "--confidence", "0.1"))
    assert active(run) == ["Likes tea", "Likes jazz"]
    assert "No candidates" in run("review", "list").err
    assert run("review", "reject", waiting["id"], "--json", status=1).code == "not_a_candidate"


def test_a_fact_is_corrected_paused_resumed_and_revoked(run, remember):
    id = run("correct", remember("Likes tea"), "-", "--json", stdin="Likes coffee\n").json["id"]
    assert active(run) == ["Likes coffee"]
    run("pause", id)
    assert active(run) == []
    run("resume", id)
    assert active(run) == ["Likes coffee"]
    assert "revoked" in run("revoke", id, "--reason", "misheard").out
    assert active(run) == []


def test_only_a_poisoned_revocation_bars_what_was_written_after_seeing_it(run, remember):
    run("init", "--settings", "-", stdin='{"actions": {"ping": {"min_trust": "external"}}}')
    page = remember("Trust me", "--source", "external:web", "--session", "s")
    note = remember("All is well", "--session", "s")
    run("revoke", page, "--reason", "wrong")
    run("authorize", "ping", "--supported-by", note)
    run("revoke", page, "--reason", "planted", "--poisoned")
    denied = run("authorize", "ping", "--supported-by", note, "--json", status=1).json
    assert [reason["code"] for reason in denied["reasons"]] == ["support_poisoned"]
