import pytest

from memory_ledger import (
    InvalidInputError,
    NotFoundError,
    Principal,
    verify_bundle,
    verify_disclosure,
)


def test_bundle_verifies_is_private_and_replaces_nothing(ledger, alice, bob, tmp_path):
    path, fact = tmp_path / "bundle", alice.remember("Likes tea")
    kept = ledger.checkpoint()
    bob.remember("Likes jam")
    ledger.erase(subject="bob")
    report = ledger.evidence.export(path, disclose=[fact.id])
    assert verify_bundle(path, ledger.verifier_key, checkpoint=kept) == report
    assert (report.erasures, path.stat().st_mode & 0o777) == (1, 0o600)
    assert [record.content["text"] for record in report.disclosed] == ["Likes tea"]
    with pytest.raises(InvalidInputError, match="already exists"):
        ledger.evidence.export(path)


def test_memories_and_decisions_are_disclosed_until_erased(ledger, alice, tmp_path):
    fact, decision = alice.remember("Likes tea"), alice.authorize("visit", {"city": "Oslo"})
    shown = [ledger.evidence.disclose(each.id) for each in (fact, decision)]
    assert shown[0].content["text"] == "Likes tea"
    assert shown[1].content["data"]["request"]["arguments"] == {"city": "Oslo"}
    ledger.erase(subject="alice")
    for disclosure in shown:
        assert verify_disclosure(disclosure.to_json(), ledger.verifier_key) == disclosure
        with pytest.raises(NotFoundError):
            ledger.evidence.disclose(disclosure.id)
    with pytest.raises(NotFoundError):
        ledger.evidence.export(tmp_path / "bundle", disclose=[fact.id])
    assert not (tmp_path / "bundle").exists()


def test_the_ledgers_own_records_are_not_disclosed(ledger):
    ledger.add_principal(Principal("bot", roles=["agent"]))
    own = [id for entry in ledger.entries() for id in entry.records]
    assert own
    for id in own:
        with pytest.raises(NotFoundError):
            ledger.evidence.disclose(id)


def test_each_disclosure_is_logged_as_a_read(ledger, alice, tmp_path):
    alone, bundled, neither = (alice.remember(text).id for text in ("Tea", "Jam", "Figs"))
    ledger.evidence.disclose(alone)
    ledger.evidence.export(tmp_path / "bundle", disclose=[bundled])
    reads = [ledger.audit.reads(id).items for id in (alone, bundled, neither)]
    assert [sum(read.session is None for read in each) for each in reads] == [1, 1, 0]
