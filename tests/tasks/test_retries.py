"""A request that is sent twice, because its answer was lost, happens once."""

from tests.http.conftest import new_session, service, unique

__all__ = ["service"]


def test_a_repeated_request_gets_the_first_answer_and_no_conflict(service):
    session = new_session()

    def twice(path, **body):
        request = {
            "json": {"session": session, **body},
            "headers": {"Idempotency-Key": unique("k")},
        }
        first, second = (service.http.post(f"/v1/{path}", **request) for _ in range(2))
        assert (second.status_code, second.json()) == (200, first.json())
        return first.json()

    id = twice("tasks", goal="Plan the trip")["id"]
    assert twice("tasks/update", id=id, version=1, next_step="Ask")["version"] == 2
    twice("tasks/act", id=id, text="Asked")
    twice("tasks/back", id=id, reason="No answer")
    twice("compact", messages=[{"role": "user", "content": "Hello"}], summary="A greeting")
    assert len(service.post("tasks/attempts", session=session, id=id, abandoned=True)) == 2
