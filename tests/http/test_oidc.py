import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from memory_ledger import DeniedError, UnavailableError
from memory_ledger.api.http import Oidc
from memory_ledger.api.http.config import Claims
from memory_ledger.api.http.oidc import Tokens
from tests.http.conftest import bearer, new_session, problem, running

ISSUER, AUDIENCE = "https://issuer.example", "memory"
KEYS = {
    "RS256": rsa.generate_private_key(65537, 2048),
    "ES256": ec.generate_private_key(ec.SECP256R1()),
    "EdDSA": ed25519.Ed25519PrivateKey.generate(),
}
SHARED_SECRET = b"s" * 32


def jwk(algorithm):
    public = KEYS[algorithm].public_key()
    return jwt.get_algorithm_by_name(algorithm).to_jwk(public, as_dict=True) | {"kid": algorithm}


def token(algorithm="ES256", *, key=None, kid=None, **changes):
    claims = {"iss": ISSUER, "aud": AUDIENCE, "exp": time.time() + 600, "sub": "ann-of-idp"}
    claims |= {"tenant": "acme", "roles": ["agent"], "azp": "chat-app"} | changes
    present = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(present, key or KEYS.get(algorithm), algorithm, {"kid": kid or algorithm})


class Issuer(HTTPServer):
    """Serves a JWKS on loopback, and counts the fetches."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.fetches += 1
            self.send_response(200 if self.server.keys else 500)
            self.end_headers()
            self.wfile.write(json.dumps({"keys": self.server.keys}).encode())

        def log_message(self, *arguments):
            pass

    def __init__(self, *keys):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.keys, self.fetches = keys, 0
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def oidc(self, **options):
        return Oidc(ISSUER, AUDIENCE, f"http://127.0.0.1:{self.server_port}/jwks", **options)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    symmetric = jwt.get_algorithm_by_name("HS256").to_jwk(SHARED_SECRET, as_dict=True)
    with (
        Issuer(*map(jwk, KEYS), symmetric | {"kid": "HS256"}) as issuer,
        running(tmp_path_factory.mktemp("oidc"), oidc=issuer.oidc()) as started,
    ):
        yield started


def me(service, credential):
    return service.http.get("/v1/me", headers=bearer(credential))


@pytest.mark.parametrize("algorithm", KEYS)
def test_a_token_acts_only_for_its_subject_who_is_never_logged(service, algorithm):
    def remember(**session):
        body = {"session": {"id": "s", **session}, "text": f"Likes {algorithm}"}
        return service.http.post("/v1/memories", json=body, headers=bearer(token(algorithm)))

    assert remember(user="ann-of-idp").status_code == 200
    problem(remember(user="bob"), 403, "user_not_allowed")
    problem(remember(user="ann-of-idp", group="board"), 403, "group_not_allowed")
    assert me(service, token(algorithm)).json()["name"] == "oidc:chat-app"
    assert "ann-of-idp" not in json.dumps(service.log())


@pytest.mark.parametrize(
    "changes",
    [
        {"iss": "https://other.example"},
        {"iss": ISSUER[:-1]},
        {"iss": None},
        {"aud": "other"},
        {"aud": None},
        {"exp": 1},
        {"exp": None},
        {"exp": float("inf")},
        {"nbf": 2**40},
        {"sub": None},
        {"sub": ""},
        {"tenant": None},
        {"tenant": "nobody"},
        {"tenant": ["acme"]},
        {"roles": {"admin": True}},
        {"roles": [["admin"]]},
        {"users": 5},
        {"clearance": "cosmic"},
        {"kid": "unknown"},
        {"kid": "RS256"},
        {"key": ec.generate_private_key(ec.SECP256R1())},
        {"algorithm": "none", "kid": "ES256"},
        {"algorithm": "HS256", "key": SHARED_SECRET},
    ],
    ids=lambda changes: str(changes).partition(" object")[0][:40],
)
def test_a_faulty_token_is_refused(service, changes):
    problem(me(service, token(**changes)), 401, "bad_credential")


def test_a_token_never_gets_the_role_owner(service):
    assert me(service, token(roles=["owner", "agent"])).json()["roles"] == ["agent"]


@pytest.mark.parametrize("roles", [None, [], ["owner"], ["staff", "content_reader"]])
def test_a_token_with_no_duty_gets_no_right(service, roles):
    problem(me(service, token(roles=roles)), 403, "role_required")


@pytest.mark.parametrize(
    ("claims", "users"),
    [
        ({"roles": "application"}, ["ann-of-idp"]),
        ({"roles": "agent reviewer"}, None),
        ({"roles": "reviewer", "users": []}, []),
        ({"users": "Mary Ann"}, ["Mary Ann"]),
        ({"users": "*"}, None),
        ({"users": ["*"]}, ["*"]),
    ],
)
def test_whom_a_token_may_act_for(service, claims, users):
    assert me(service, token(**claims)).json()["users"] == users


def test_two_people_of_one_client_have_their_own_idempotency_keys(service):
    for session in (new_session(), new_session()):
        headers = bearer(token(sub=session["user"])) | {"Idempotency-Key": "1"}
        body = {"session": session, "text": "Likes tea"}
        answer = service.http.post("/v1/memories", json=body, headers=headers)
        assert answer.json()["user"] == session["user"]


def test_claims_can_have_other_names():
    names = Claims(tenant="https://a.example/org", roles="realm.roles", clearance="level")
    claims = {"https://a.example/org": "north", "realm": {"roles": ["auditor"]}, "level": "secret"}
    with Issuer(jwk("ES256")) as issuer:
        found = Tokens(issuer.oidc(claims=names)).check(token(sources="tool:crm", **claims))
        assert Tokens(issuer.oidc(tenant="fixed")).check(token()).tenant == "fixed"
    assert (found.tenant, found.principal.clearance) == ("north", "secret")
    assert (found.principal.roles, found.principal.sources) == ({"auditor"}, {"tool:crm"})


@pytest.fixture
def wait(monkeypatch):
    """Moves the monotonic clock on."""
    real, skipped = time.monotonic, []
    monkeypatch.setattr(time, "monotonic", lambda: real() + sum(skipped))
    return skipped.append


def test_rotation_is_followed_but_unknown_keys_do_not_flood_the_issuer(wait):
    with Issuer(jwk("ES256")) as issuer:
        tokens = Tokens(issuer.oidc(jwks_refetch_seconds=100))
        tokens.check(token("ES256"))
        issuer.keys = [jwk("EdDSA")]
        for number in range(20):
            with pytest.raises(DeniedError):
                tokens.check(token(kid=f"guess-{number}"))
        assert issuer.fetches == 1
        wait(100)
        assert tokens.check(token("EdDSA")).tenant == "acme"
        with pytest.raises(DeniedError):
            tokens.check(token("ES256"))
        assert issuer.fetches == 2


def test_old_keys_are_not_trusted_while_the_issuer_is_down(wait):
    with Issuer(jwk("ES256")) as issuer:
        tokens = Tokens(issuer.oidc(jwks_refetch_seconds=100))
        tokens.check(token())
        issuer.keys = []
        wait(301)
        for _ in range(3):
            with pytest.raises(UnavailableError):
                tokens.check(token())
        assert issuer.fetches == 2
        issuer.keys = [jwk("ES256")]
        wait(100)
        assert tokens.check(token()).tenant == "acme"
