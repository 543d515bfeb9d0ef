import logging
import time

import pytest

from memory_ledger import InvalidInputError
from memory_ledger.api.console.pages import ROUTES
from memory_ledger.api.http import Config, Console, Limits, read_config
from tests.console.conftest import MARKUP, serving

OWN = {"Origin": "null", "Sec-Fetch-Site": "same-origin"}


def is_signed_in(visitor, url=""):
    return visitor.get(f"{url}/console/log").url.path == "/console/log"


def test_no_page_or_action_serves_a_stranger(stranger):
    http = stranger().http
    for method, path in ROUTES:
        url = path.replace("{", "").replace("}", "")
        answer = http.request(method, url, headers=OWN, follow_redirects=False)
        assert answer.status_code == 303, path
        assert answer.headers["location"].startswith("/console/sign-in")


def test_no_action_runs_without_the_form_token(sign_in):
    visitor, other = sign_in(), sign_in()
    paths = {path.replace("{", "").replace("}", "") for _, path in ROUTES}
    for path in [*paths, "/console/sign-in", "/console/sign-out", "/console/language"]:
        page = visitor.post(path, _token=other.token)
        assert (page.status, "stale_form" in page.text) == (403, True), path
    assert visitor.post("/console/log/verify", _token="").status == 403
    assert is_signed_in(visitor)


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Origin": "null"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "null", "Sec-Fetch-Site": "cross-site"},
        {"Origin": "null", "Sec-Fetch-Site": "same-site"},
    ],
)
def test_a_form_from_elsewhere_cannot_sign_in(stranger, new_key, headers):
    visitor = stranger()
    visitor.get("/console/sign-in")
    fields = {"_token": visitor.token, "key": new_key()}
    answer = visitor.http.post("/console/sign-in", data=fields, headers=headers)
    assert (answer.status_code, "cross_origin" in answer.text) == (403, True)
    assert not is_signed_in(visitor)


def test_sign_in_returns_to_the_page_and_only_to_the_consoles_own(stranger, new_key):
    visitor, key = stranger(), new_key()
    door = visitor.get("/console/log/0")
    assert visitor.submit(door, "/console/sign-in", key=f" {key}\n").url.path == "/console/log/0"
    assert visitor.token != door.hidden("/console/sign-in")["_token"]
    for target in ("//elsewhere.example", "/console/../v1/log", "/console\r\nX: y"):
        fields = {"_token": visitor.token, "language": "en", "to": target}
        answer = visitor.http.post(
            "/console/language", data=fields, headers=OWN, follow_redirects=False
        )
        assert answer.headers["location"] == "/console"


def test_a_wrong_key_is_refused_and_not_shown_again(stranger, new_key):
    visitor = stranger()
    for key in (new_key() + "x", "密钥" + MARKUP):
        page = visitor.sign_in(key)
        assert (page.status, "unknown, expired or revoked" in page.text) == (403, True)
        assert [field["value"] for field in page.all("input", name="key")] == [""]
    assert not is_signed_in(visitor)


def test_a_revoked_key_fails_at_once(sign_in, ledger):
    visitor = sign_in()
    assert is_signed_in(visitor)
    ledger.revoke_principal(visitor.name)
    assert "expired or was revoked" in visitor.get("/console/log").text
    assert "ledger-session" not in visitor.http.cookies


def test_signing_out_ends_the_session(sign_in):
    visitor = sign_in()
    assert "You have signed out" in visitor.post("/console/sign-out").text
    assert not is_signed_in(visitor)


def test_a_changed_or_expired_cookie_is_no_sign_in(sign_in, monkeypatch):
    changed, kept = sign_in(), sign_in()
    [cookie] = [each for each in changed.http.cookies.jar if each.name == "ledger-session"]
    cookie.value = cookie.value[:40] + cookie.value[40:][::-1]
    assert not is_signed_in(changed)
    assert is_signed_in(kept)
    later = time.time() + Console().session_seconds + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert not is_signed_in(kept)


def test_the_cookie_is_for_the_console_alone(stranger, new_key):
    visitor, key = stranger(), new_key()
    visitor.get("/console/sign-in")
    fields = {"_token": visitor.token, "key": key}
    answer = visitor.http.post("/console/sign-in", data=fields, headers=OWN, follow_redirects=False)
    cookie = answer.headers.get_list("set-cookie")[0]
    assert set(cookie.split("; ")[1:]) == {"HttpOnly", "Path=/console", "SameSite=lax"}
    assert key not in cookie
    assert visitor.http.get("/metrics", headers={"Cookie": cookie}).status_code == 401


@pytest.mark.parametrize("headers", [{"X-Forwarded-Proto": "https"}, {"Host": "ledger.example"}])
def test_cookies_are_secure_behind_a_proxy(stranger, headers):
    cookie = stranger().http.get("/console/sign-in", headers=headers).headers["set-cookie"]
    assert cookie.startswith("__Host-")
    assert {"Secure", "HttpOnly", "Path=/"} <= set(cookie.split("; "))


def test_a_sign_in_passes_between_servers_that_share_a_secret(site, stranger, new_key, tmp_path):
    (tmp_path / "secret").write_text("s" * 32)
    console = Console(secret_file=str(tmp_path / "secret"))
    limits = Limits(requests_per_second=0.001, request_burst=1, failed_sign_ins_per_minute=1)
    with (
        serving(Config(str(site.folder), console=console)) as first,
        serving(Config(str(site.folder), console=console, limits=limits)) as second,
    ):
        visitor = stranger(first)
        visitor.sign_in(new_key())
        assert not is_signed_in(visitor, site.url)
        assert is_signed_in(visitor, second)
        # The API's limits hold here too.
        refused = visitor.get(f"{second}/console/log")
        assert (refused.status, "retry-after" in refused.headers) == (429, True)
        assert [stranger(second).sign_in("wrong").status for _ in range(2)] == [403, 429]


def test_pages_carry_the_protective_headers(sign_in):
    visitor = sign_in()
    for path in ("", "/sign-in", "/nowhere", "/log/checkpoint"):
        headers = visitor.get(f"/console{path}").headers
        policy = headers["content-security-policy"]
        assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(policy.split("; "))
        assert "unsafe" not in policy
        assert (headers["cache-control"], headers["referrer-policy"]) == ("no-store", "no-referrer")
    [sheet] = visitor.get("/console/sign-in").all("link", rel="stylesheet")
    assert "immutable" in visitor.get(sheet["href"]).headers["cache-control"]
    assert visitor.get("/console/assets/mounting.py").status == 404


def test_a_search_is_sealed_for_one_sign_in(sign_in, caplog):
    visitor, other = sign_in(), sign_in()
    with caplog.at_level(logging.INFO, "memory_ledger"):
        page = visitor.post("/console/log", before="1", user="alice@example.org")
    assert list(page.url.params) == ["_s"]
    assert "/console/log/0" in page.links
    assert "/console/log/1" not in page.links
    logged = str([getattr(record, "fields", None) for record in caplog.records])
    assert "/console/log" in logged
    assert "alice" not in logged + str(page.url)
    assert "stale_link" in other.get(page.url).text


def test_a_malformed_form_gets_a_page(sign_in):
    visitor = sign_in()
    for kind, body, status in [
        ("application/x-www-form-urlencoded", b"a=%ff", 422),
        ("application/x-www-form-urlencoded", b"a=" + b"x" * 300_000, 413),
        ("multipart/form-data", b"--x", 422),
        ("multipart/form-data; boundary=x", b"nonsense", 422),
    ]:
        headers = OWN | {"Content-Type": kind}
        answer = visitor.http.post("/console/log/verify", content=body, headers=headers)
        assert (answer.status_code, "<h1>" in answer.text) == (status, True)


def test_the_console_can_be_turned_off(site, stranger):
    with serving(read_config("[console]\nenabled = false", Config(str(site.folder)))) as url:
        assert stranger(url).http.get("/console").json()["code"] == "no_route"


CLIENT = """
[console.oidc]
client_id = "console"
authorization_url = "https://id.example/authorize"
token_url = "https://id.example/token"
"""


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[console]\norigin = "http://ledger.example"', "https"),
        ('[console]\norigin = "https://ledger.example/console"', "no path"),
        (CLIENT, "needs console.origin"),
        ('[console]\norigin = "https://ledger.example"' + CLIENT, "needs the table oidc"),
        (CLIENT.replace("https://id.example/token", "http://id.example/token"), "token_url"),
    ],
)
def test_an_unsafe_configuration_is_refused(text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read_config(text, Config("memory"))


def test_a_form_sent_after_expiry_is_said_to_have_done_nothing(sign_in, ledger, monkeypatch):
    visitor = sign_in()
    page = visitor.post("/console/privacy/person", subject="ann")
    later = time.time() + Console().session_seconds + 1
    monkeypatch.setattr(time, "time", lambda: later)
    door = visitor.submit(page, "/console/privacy/person/hold", reason="Case 114")
    assert ("Nothing was done" in door.text, ledger.holds()) == (True, [])

    door = visitor.submit(visitor.get(page.url), "/console/language", language="zh")
    back = visitor.submit(door, "/console/sign-in", key=visitor.key)
    assert (back.status, back.url.path) == (200, "/console/privacy")


def test_the_language_can_be_changed_on_the_page_of_a_refused_form(sign_in):
    visitor = sign_in()
    refused = visitor.post("/console/sign-out", _token="old")
    assert visitor.submit(refused, "/console/language", language="zh").status == 200
