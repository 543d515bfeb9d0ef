import pytest

from memory_ledger import (
    ConflictError,
    DeniedError,
    InvalidInputError,
    Principal,
    public_key_of,
    sign_write,
    tenant_of_key,
)

APP = Principal("app", roles=["application"], users=["alice"])
SEED = bytes(range(32))


def test_key_works_in_its_own_tenant_until_it_is_revoked(open_ledger):
    admin, worker = open_ledger(tenant="租户"), open_ledger(tenant="租户")
    key = admin.add_principal(APP)
    assert (tenant_of_key(key), worker.authenticate(key)) == ("租户", APP)
    for ledger, attempt in [(open_ledger(), key), (worker, key[:-1]), (worker, None)]:
        with pytest.raises(DeniedError):
            ledger.authenticate(attempt)
    admin.revoke_principal("app")
    assert admin.add_principal(APP) != key
    with pytest.raises(DeniedError):
        worker.authenticate(key)
    assert [each.revoked for each in worker.principals()] == [True, False]
    assert [entry.operation for entry in worker.entries(start=1)] == ["principal"] * 3


@pytest.mark.parametrize("roles", [[], ["hr"], ["content_reader"], ["admin", "owner"]])
def test_remote_principal_needs_a_duty_and_is_never_the_owner(ledger, roles):
    with pytest.raises(InvalidInputError):
        ledger.add_principal(Principal("x", roles=roles))


@pytest.mark.parametrize("grant", [[], ["content_reader"]])
def test_auditor_reads_content_only_by_grant(ledger, grant):
    auditor = Principal("audit", roles=["auditor", *grant])
    decision = ledger.session("alice").authorize("pay", {"to": "secret"})
    replayed = ledger.replay(decision.id, principal=auditor)
    assert replayed.agrees
    assert ("secret" in repr(replayed), "alice" in repr(replayed)) == (bool(grant),) * 2


@pytest.fixture
def signer(ledger):
    key = ledger.add_principal(APP)
    ledger.register_key(public_key_of(SEED), principal=APP)
    ledger.set_policy(data={"require_signed": ["user"]})
    return ledger.session("alice", id="chat", principal=ledger.authenticate(key))


def sign(ledger, seed=SEED, **changes):
    write = {"user": "alice", "session": "chat", "kind": "fact", "text": "Tea", "source": "user"}
    return sign_write(seed, ledger.verifier_key, **write | changes)


def test_signature_is_sealed_with_the_write(ledger, open_ledger, signer):
    id = signer.remember("Tea", source="user", signature=sign(ledger)).id
    memory = open_ledger().session("alice").get(id)
    assert (memory.signature, memory.signed_by) == (sign(ledger), public_key_of(SEED))


@pytest.mark.parametrize(
    "changes",
    [{"seed": bytes(32)}, {"text": "Gin"}, {"user": "bob"}, {"session": "x"}, {"key": "drink"}],
)
def test_signature_of_another_key_or_write_is_refused(ledger, signer, changes):
    with pytest.raises(DeniedError, match="signature is not"):
        signer.remember("Tea", source="user", signature=sign(ledger, **changes))


def test_policy_can_require_a_signature(signer):
    with pytest.raises(DeniedError, match="sign"):
        signer.remember("Tea", source="user")
    assert signer.remember("Tea").state == "active"


def test_stolen_api_key_cannot_swap_the_signing_key(ledger, signer):
    with pytest.raises(ConflictError):
        ledger.register_key(public_key_of(bytes(32)), principal=APP)
