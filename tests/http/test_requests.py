import json
import socket
import time
import uuid

import pytest

from memory_ledger import Principal, verify_receipt
from tests.http.conftest import bearer, new_session, problem, unique

MARKER = "Xyzzy"
SESSION = '"session": {"user": "ann", "id": "s"}'


def test_odd_values_round_trip(service):
    session = {"user": "a\0/😀?", "id": "\0"}
    sent = {"text": "nul \0 and 👩‍👩‍👧", "metadata": {"z": 10**400, "a\0": [-(2**64), 0.1, None]}}
    id = service.post("memories", session=session, **sent)["id"]
    got = service.post("memories/get", session=session, id=id)
    assert json.dumps({name: got[name] for name in sent}) == json.dumps(sent)
    assert got["user"] == session["user"]


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ('"text": "Xyzzy \\ud83d"', 422, "surrogate"),
        ('"text": "a", "Xyzzy\\ud83d": 1', 422, "surrogate|unknown field"),
        ('"text": "a", "applies_to": "Xyzzy\\ud83d"', 422, "surrogate|one of"),
        ('"text": "a", "expires_at": "Xyzzy\\ud83d"', 422, "surrogate|RFC3339"),
        ('"text": "a", "metadata": {"Xyzzy\\ud83d": 1}', 422, "surrogate"),
        ('"text": "a", "confidence": NaN', 400, "NaN"),
        ('"text": "a", "metadata": {"Xyzzy": 1e999}', 422, "infinity"),
        ('"text": "a", "confidence": 1' + "0" * 400, 422, "range"),
        ('"text": "a", "metadata": {"Xyzzy": 1' + "0" * 5000 + "}", 400, "4,300 digits"),
        ('"text": "a", "metadata": {"Xyzzy": 1, "Xyzzy": 2}', 400, "twice"),
        ('"text": "a", "metadata": {"a": ' + "[" * 34 + "]" * 34 + "}", 422, "32 levels"),
        ('"text": "a", "metadata": {"a": ' + "[" * 900 + "]" * 900 + "}", 400, "32 levels"),
        ('"text": "a", "metadata": ' + "[" * 100_000, 400, "32 levels"),
        ('"text": "a", "expires_at": "2040-01-01T00:00:00"', 422, "time zone"),
        ('"text": "a", "expires_at": "Xyzzy"', 422, "expires_at"),
        ('"text": "a", "Xyzzy": 1', 422, "unknown field"),
        ('"text": "a", "tenant": "rival"', 422, "unknown field"),
        ('"text": "a", "sensitivity": "Xyzzy"', 422, "one of: public, internal"),
        ('"text": "a", "pinned": "Xyzzy"', 422, "pinned"),
        ('"text": ["Xyzzy"]', 422, "text"),
        ('"key": "Xyzzy"', 422, "`text`"),
        ('"text": Xyzzy', 400, "not valid JSON"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input_is_refused_by_name_and_never_echoed(service, fields, status, cause):
    size = service.ledger.size
    answer = service.http.post(
        "/v1/memories", content=f"{{{SESSION}, {fields}}}", headers={"Idempotency-Key": "k"}
    )
    body = problem(answer, status)
    assert any(words in body["detail"] for words in cause.split("|")), body
    assert body["error"] == "InvalidInputError"
    assert MARKER not in answer.text
    assert service.ledger.size == size


@pytest.mark.parametrize("content", [b"[]", b"null", b"\xff\xfe{\0}\0", b'{"a": "\xed\xa0\xbd"}'])
def test_a_body_must_be_an_object_in_utf8(service, content):
    problem(service.http.post("/v1/memories", content=content), 400, "invalid_json")


@pytest.mark.parametrize("path", ["/", "/docs", "/redoc", "/v1/me/", "/v1/Xyzzy"])
def test_an_unknown_route_is_a_problem(service, path):
    assert MARKER not in str(problem(service.http.get(path), 404, "no_route"))


def test_a_wrong_method_is_told_the_right_ones(service):
    answer = service.http.delete("/v1/policy")
    problem(answer, 405)
    assert answer.headers["allow"] == "GET, PUT"


def test_a_selector_in_the_query_string_is_not_ignored(service):
    problem(service.http.post("/v1/erasures?memory=a", json={"subject": "ann"}), 422)


def begin_post(service, length, headers):
    """Sends the head of a request, and none of its body."""
    connection = socket.create_connection((service.http.base_url.host, service.http.base_url.port))
    connection.settimeout(30)
    fields = {"Host": "test", "Content-Length": length, **headers}
    lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    connection.sendall(f"POST /v1/memories HTTP/1.1\r\n{lines}\r\n".encode())
    return connection


def test_a_stranger_is_refused_before_the_body_is_read(service):
    with begin_post(service, 1000, bearer("nonsense")) as connection:
        assert connection.recv(12) == b"HTTP/1.1 401"


def test_a_declared_length_over_the_limit_is_refused_before_the_body_is_read(service):
    with begin_post(service, (16 << 20) + 1, bearer(service.key("agent"))) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_chunked_body_is_held_to_the_limit_exactly(service):
    def send(size):
        body = f'{{{SESSION}, "key": "k"}}'.encode().ljust(size)
        return service.http.post("/v1/memories/lookup", content=iter([body[:100], body[100:]]))

    assert send(16 << 20).text == "null"
    assert "16 MiB" in problem(send((16 << 20) + 1), 413, "limit_exceeded")["detail"]


def test_a_request_held_open_does_not_outlive_its_key(service):
    key, body = service.key("agent"), f'{{{SESSION}, "text": "Late"}}'.encode()
    with begin_post(service, len(body), bearer(key) | {"Expect": "100-continue"}) as connection:
        assert connection.recv(1000).startswith(b"HTTP/1.1 100")
        service.ledger.revoke_principal(service.ledger.authenticate(key).name)
        time.sleep(0.3)
        connection.sendall(body)
        assert connection.recv(12) == b"HTTP/1.1 401"


def test_an_unknown_tenant_and_a_wrong_key_look_alike(service, open_ledger):
    elsewhere = open_ledger(tenant="nobody").add_principal(Principal("a", roles=["admin"]))
    answers = []
    for key in (elsewhere, service.key("admin")[:-4] + "AAAA", "mlk_AA.a", "a.b.c"):
        answer = service.http.get("/v1/me", headers=bearer(key))
        answers.append(problem(answer, 401) | {"request_id": None})
    assert all(answer == answers[0] for answer in answers)


def test_a_repeated_write_happens_once(service):
    body = {"session": new_session(), "text": "Hello", "source": "user"}
    headers = {"Idempotency-Key": unique("key")}
    first = service.http.post("/v1/events", json=body, headers=headers).json()
    size, reordered = service.ledger.size, dict(reversed(body.items()))
    assert service.http.post("/v1/events", json=reordered, headers=headers).json() == first
    for path, other in (("/v1/events", body | {"text": "Bye"}), ("/v1/memories", body)):
        problem(service.http.post(path, json=other, headers=headers), 422, "idempotency_key_reused")
    assert service.ledger.size == size
    assert service.post("events", **body)["id"] != first["id"]


def test_a_repeated_erasure_gives_the_same_receipt_and_it_verifies(service):
    session, headers = new_session(), {"Idempotency-Key": unique("key")}
    service.post("memories", session=session, text="Likes tea")
    first, second = (
        service.http.post("/v1/erasures", json={"subject": session["user"]}, headers=headers)
        for _ in range(2)
    )
    receipts = [verify_receipt(each.text, service.ledger.verifier_key) for each in (first, second)]
    assert receipts[0] == receipts[1]
    assert receipts[0].erased == 1


def test_a_session_that_saw_an_erased_user_is_told_apart_by_its_continuation(service):
    session = new_session()
    body = {"session": session, "text": "Likes tea"}
    token = service.http.post("/v1/memories", json=body).headers["session-continuation"]
    service.post("erasures", subject=session["user"])
    answer = service.http.post("/v1/memories", json=body, headers={"Session-Continuation": token})
    assert answer.json()["code"] == "context_erased"


def test_pages_cover_memories_and_entries_once(service):
    session = new_session()
    ids = [service.post("events", session=session, text="Hi", source="user")["id"] for _ in "abc"]
    first = service.post("memories/list", session=session, limit=2)
    last = service.post("memories/list", session=session, limit=2, cursor=first["cursor"])
    assert [memory["id"] for memory in first["memories"] + last["memories"]] == ids
    assert last["cursor"] is None

    size = service.ledger.size
    first = service.http.get("/v1/log/entries", params={"cursor": size - 3, "limit": 2}).json()
    last = service.http.get("/v1/log/entries", params={"cursor": first["cursor"]}).json()
    assert [each["index"] for each in first["entries"] + last["entries"]] == [
        *range(size - 3, size)
    ]
    assert last["cursor"] is None


def test_an_import_names_its_bad_line(service):
    content = '{"text": "Fine"}\n{"text": "Xyzzy \ud83d"}'
    answer = service.http.post("/v1/imports", content=json.dumps({"content": content}))
    assert "ine 2" in problem(answer, 422)["detail"]
    assert MARKER not in answer.text


def test_only_a_uuid_is_taken_over_as_the_request_id(service):
    def answered(id):
        return service.http.get("/healthz", headers={"X-Request-Id": id}).headers["x-request-id"]

    assert answered(id := str(uuid.uuid4())) == id
    assert uuid.UUID(answered(MARKER))
