"""Single sign-on, against an issuer of the test's own on loopback."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from memory_ledger.api.http import Config, Console, ConsoleOidc, Limits, Oidc
from tests.console.conftest import listen, serving
from tests.http.server import UNLIMITED

KEY = ec.generate_private_key(ec.SECP256R1())
START = "/console/sign-in/oidc?to=/console/log"


class Issuer(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        if self.path == "/keys":
            key = jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True)
            return self.answer(200, {"keys": [key]})
        asked, code = dict(parse_qsl(urlsplit(self.path).query)), secrets.token_hex(8)
        self.server.codes[code] = asked
        query = urlencode({"code": code, "state": asked["state"]})
        return self.answer(302, {}, Location=f"{asked['redirect_uri']}?{query}")

    def do_POST(self):
        given = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked = self.server.codes.pop(given["code"], {})
        digest = hashlib.sha256(given["code_verifier"].encode()).digest()
        if (
            asked.get("code_challenge") != base64.urlsafe_b64encode(digest).decode().rstrip("=")
            or (asked["code_challenge_method"], asked["redirect_uri"])
            != ("S256", given["redirect_uri"])
            or self.headers["Authorization"] != "Basic " + base64.b64encode(b"console:pw").decode()
        ):
            return self.answer(400, {"error": "invalid_grant"})
        common = {"iss": "issuer", "sub": "erin", "exp": time.time() + 60}
        claims = {
            "id_token": common | {"aud": "console", "nonce": asked["nonce"]},
            "access_token": common | {"aud": "ledger", "azp": "console", "roles": ["auditor"]},
        }
        tokens = {
            name: jwt.encode(each | self.server.changes[name], KEY, "ES256")
            for name, each in claims.items()
        }
        return self.answer(self.server.status, tokens)


@pytest.fixture(scope="module")
def servers(site, tmp_path_factory):
    secret = tmp_path_factory.mktemp("oidc") / "secret"
    secret.write_text("pw\n")
    with HTTPServer(("127.0.0.1", 0), Issuer) as issuer:
        threading.Thread(target=issuer.serve_forever, args=(0.02,), daemon=True).start()
        address, listener = f"http://127.0.0.1:{issuer.server_port}", listen()
        client = ConsoleOidc("console", f"{address}/authorize", f"{address}/token", str(secret))
        config = Config(
            str(site.folder),
            oidc=Oidc("issuer", "ledger", f"{address}/keys"),
            console=Console(origin=f"http://127.0.0.1:{listener.getsockname()[1]}", oidc=client),
            limits=Limits(**UNLIMITED),
        )
        with serving(config, lambda: site.clock(), listener) as issuer.console:
            yield issuer
        issuer.shutdown()


@pytest.fixture
def issuer(servers, ledger, tenant):
    servers.codes, servers.status = {}, 200
    servers.changes = {"id_token": {}, "access_token": {"tenant": tenant}}
    return servers


def callback_of(visitor):
    there = visitor.http.get(START, follow_redirects=False).headers["location"]
    return visitor.http.get(there, follow_redirects=False).headers["location"]


def test_a_browser_signs_in_even_with_a_token_too_long_for_one_cookie(issuer, chromium):
    issuer.changes["access_token"]["filler"] = "x" * 4000
    with chromium.new_context() as context:
        page = context.new_page()
        page.goto(f"{issuer.console}/console/log/0")
        page.get_by_role("link", name="single sign-on").click()
        page.get_by_role("heading", name="Entry 0").wait_for()
        assert "oidc:console" in page.inner_text(".who")
        page.get_by_role("button", name="Sign out").click()
        page.get_by_text("You have signed out").wait_for()
        assert [cookie["name"] for cookie in context.cookies()] == ["ledger-visitor"]


def test_the_tokens_roles_decide(issuer, stranger):
    assert stranger(issuer.console).get(START).status == 200
    issuer.changes["access_token"]["roles"] = ["reviewer"]
    assert "role_required" in stranger(issuer.console).get(START).text
    issuer.changes["access_token"]["roles"] = ["owner"]
    assert "has no role in this ledger" in stranger(issuer.console).get(START).text


@pytest.mark.parametrize(
    ("token", "change"),
    [
        ("id_token", {"nonce": "another"}),
        ("id_token", {"aud": "another"}),
        ("id_token", {"azp": "another"}),
        ("id_token", {"iss": "another"}),
        ("id_token", {"exp": 1}),
        ("access_token", {"sub": "another"}),
        ("access_token", {"aud": "another"}),
    ],
)
def test_a_token_for_something_else_is_refused(issuer, stranger, token, change):
    issuer.changes[token] |= change
    visitor = stranger(issuer.console)
    assert "did not complete" in visitor.get(START).text
    assert "ledger-session" not in visitor.http.cookies


def test_a_callback_works_only_in_the_browser_that_began(issuer, stranger):
    first, second = stranger(issuer.console), stranger(issuer.console)
    callback = callback_of(first)
    assert second.get(callback).status == 403
    own = callback_of(second)
    assert second.get(callback).status == 403
    assert len(issuer.codes) == 2
    # With the right state, a stolen code still fails, for want of its verifier.
    stolen = callback.partition("&state=")[0] + "&state=" + own.partition("&state=")[2]
    assert second.get(stolen).status == 403
    assert "ledger-session" not in second.http.cookies


def test_an_issuer_that_is_down_is_said_to_be(issuer, stranger):
    issuer.status = 500
    page = stranger(issuer.console).get(START)
    assert (page.status, "issuer_unavailable" in page.text) == (503, True)
