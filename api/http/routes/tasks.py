"""Tasks, their trees of attempts, and compaction."""

from datetime import datetime
from typing import Any

from memory_ledger import Attempt, Compaction, Resumption, Sensitivity, Task, TaskStatus

from ..operation import Call, InSession, Routes, arguments
from .memories import EXAMPLE_ID

routes = Routes("Tasks")


class Labelled(InSession, kw_only=True):
    subjects: tuple[str, ...] = ()
    readers: tuple[str, ...] | None = None
    sensitivity: Sensitivity = Sensitivity.INTERNAL
    expires_at: datetime | None = None


class StartTaskRequest(Labelled):
    goal: str
    constraints: tuple[str, ...] = ()
    steps: tuple[str | dict[str, Any], ...] = ()
    missing: tuple[str, ...] = ()
    blockers: tuple[str, ...] = ()
    next_step: str | None = None


class TaskRequest(InSession):
    id: str


class ListTasksRequest(InSession):
    status: TaskStatus | None = TaskStatus.OPEN


class UpdateTaskRequest(TaskRequest):
    version: int
    goal: str | None = None
    constraints: tuple[str, ...] | None = None
    missing: tuple[str, ...] | None = None
    blockers: tuple[str, ...] | None = None
    next_step: str | None = None
    status: TaskStatus | None = None
    add_steps: tuple[str | dict[str, Any], ...] = ()
    done: tuple[int, ...] = ()
    dropped: tuple[int, ...] = ()
    reopened: tuple[int, ...] = ()


class ResumeTaskRequest(InSession):
    query: str
    budget: int = 2000
    untrusted: bool = False


class AttemptRequest(TaskRequest):
    text: str


class ActRequest(AttemptRequest):
    decision_id: str | None = None
    step: int | None = None


class ObserveRequest(AttemptRequest):
    source: str


class CheckSummaryRequest(InSession):
    summary_id: str
    passed: bool


class GoBackRequest(TaskRequest):
    reason: str
    boundary: str | None = None


class ListAttemptsRequest(TaskRequest):
    abandoned: bool = False


class CompactRequest(Labelled):
    messages: list[dict[str, Any]]
    summary: str


class ExpandRequest(InSession):
    id: str


@routes.write(
    "POST /v1/tasks",
    goal="Plan the trip to Kyoto",
    steps=["Choose a hotel", {"text": "Book it", "action": "book_hotel"}],
)
def start_task(call: Call, body: StartTaskRequest) -> Task:
    """Start a task. A step is a text, or has a `text`, an `action` and perhaps `arguments`."""
    return call.session(body).tasks.start(**arguments(body))


@routes.read("POST /v1/tasks/get", id=EXAMPLE_ID)
def get_task(call: Call, body: TaskRequest) -> Task:
    """Get a task's current version."""
    return call.session(body).tasks.get(body.id)


@routes.read("POST /v1/tasks/list")
def list_tasks(call: Call, body: ListTasksRequest) -> list[Task]:
    """List the user's tasks in one status, or in any for null."""
    return call.session(body).tasks.list(status=body.status)


@routes.write("POST /v1/tasks/update", id=EXAMPLE_ID, version=1, done=[1])
def update_task(call: Call, body: UpdateTaskRequest) -> Task:
    """Update a task. It is a conflict unless `version` is the current one."""
    return call.session(body).tasks.update(**arguments(body))


@routes.read("POST /v1/tasks/resume", query="Carry on with my trip plan")
def resume_task(call: Call, body: ResumeTaskRequest) -> Resumption:
    """Find the task that the user means, with all that is needed to carry on, or the choices."""
    return call.session(body).tasks.resume(**arguments(body))


@routes.write("POST /v1/tasks/act", id=EXAMPLE_ID, text="Searched for hotels in Gion")
def add_action(call: Call, body: ActRequest) -> Attempt:
    """Add an action to a task's tree, perhaps with its decision."""
    return call.session(body).tasks.act(**arguments(body))


@routes.write("POST /v1/tasks/observe", id=EXAMPLE_ID, text="Two have rooms", source="tool:hotels")
def add_observation(call: Call, body: ObserveRequest) -> Attempt:
    """Add an observation to a task's tree."""
    return call.session(body).tasks.observe(**arguments(body))


@routes.write("POST /v1/tasks/summarize", id=EXAMPLE_ID, text="Two hotels in Gion have rooms")
def summarize_attempts(call: Call, body: AttemptRequest) -> Attempt:
    """Sum up the attempts since the last summary. It counts only once it is checked."""
    return call.session(body).tasks.summarize(body.id, body.text)


@routes.write("POST /v1/tasks/check", summary_id=EXAMPLE_ID, passed=True)
def check_summary(call: Call, body: CheckSummaryRequest) -> Attempt:
    """Give a checker's or a person's verdict on a summary."""
    return call.session(body).tasks.check(**arguments(body))


@routes.write("POST /v1/tasks/back", id=EXAMPLE_ID, reason="Gion is over the budget")
def go_back(call: Call, body: GoBackRequest) -> Attempt:
    """Abandon all that followed a boundary, and start a new branch there."""
    return call.session(body).tasks.go_back(**arguments(body))


@routes.read("POST /v1/tasks/attempts", id=EXAMPLE_ID)
def list_attempts(call: Call, body: ListAttemptsRequest) -> list[Attempt]:
    """List a task's live branch, or its whole tree."""
    return call.session(body).tasks.attempts(**arguments(body))


@routes.write(
    "POST /v1/compact",
    messages=[{"role": "user", "content": "Is April a good time?"}],
    summary="Asked when to go",
)
def compact(call: Call, body: CompactRequest) -> Compaction:
    """Keep a run of messages, so that a summary and an id can take its place."""
    return call.session(body).compact(**arguments(body))


@routes.read("POST /v1/expand", id=EXAMPLE_ID)
def expand(call: Call, body: ExpandRequest) -> list[dict[str, Any]]:
    """Get back exactly the messages that were compacted."""
    return call.session(body).expand(body.id)
