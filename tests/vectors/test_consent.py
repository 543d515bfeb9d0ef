def test_nothing_of_a_person_who_withdrew_consent_is_embedded(open_indexed, embedder):
    ledger = open_indexed()
    ledger.set_policy(data={"purposes": {"tool:*": {"purpose": "ads", "basis": "consent"}}})
    alice, bob = ledger.session("alice"), ledger.session("bob")
    alice.remember("private before")
    ledger.withdraw_consent(subject="alice")
    embedder.calls.clear()
    alice.remember("private after")
    bob.remember("private hearsay", subjects=["alice"])
    bob.remember("a car")
    assert len(alice.search("private")) == 2
    bob.search("auto")
    open_indexed().session("bob").search("auto")
    ledger.reindex()
    assert ledger.reindex(afresh=True) == 1
    sent = [text for call in embedder.calls for text in call]
    assert "a car" in sent
    assert not [text for text in sent if "private" in text]
