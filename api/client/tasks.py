"""A session's tasks, through a server."""

import builtins
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from memory_ledger import Attempt, Resumption, Sensitivity, Task, TaskStatus, check_arguments

from .conversation import Conversation, given


class RemoteTasks:
    """The tasks of the session's user. A model may be given every verb but `check`, so long as
    the host chooses the `source` of `observe`."""

    def __init__(self, conversation: Conversation) -> None:
        self._post = conversation.post

    def start(
        self,
        goal: str,
        *,
        constraints: Iterable[str] = (),
        steps: Iterable[str | Mapping[str, Any]] = (),
        missing: Iterable[str] = (),
        blockers: Iterable[str] = (),
        next_step: str | None = None,
        subjects: Iterable[str] = (),
        readers: Iterable[str] | None = None,
        sensitivity: Sensitivity | str = Sensitivity.INTERNAL,
        expires_at: datetime | None = None,
    ) -> Task:
        """A step is a text, or `{"text", "action", "arguments"}` if it acts on the world."""
        body = check_arguments(
            goal=goal,
            constraints=constraints,
            steps=steps,
            missing=missing,
            blockers=blockers,
            subjects=subjects,
            sensitivity=sensitivity,
        ) | given(next_step=next_step, readers=readers, expires_at=expires_at)
        return self._post("tasks", body, changes=True).read(Task)

    def get(self, id: str) -> Task:
        return self._post("tasks/get", check_arguments(id=id)).read(Task)

    def list(self, *, status: TaskStatus | str | None = TaskStatus.OPEN) -> builtins.list[Task]:
        """The tasks in one status, or in any for None, the latest to be updated first."""
        return self._post("tasks/list", {"status": None} | given(status=status)).read(list[Task])

    def update(
        self,
        id: str,
        *,
        version: int,
        goal: str | None = None,
        constraints: Iterable[str] | None = None,
        missing: Iterable[str] | None = None,
        blockers: Iterable[str] | None = None,
        next_step: str | None = None,
        status: TaskStatus | str | None = None,
        add_steps: Iterable[str | Mapping[str, Any]] = (),
        done: Iterable[int] = (),
        dropped: Iterable[int] = (),
        reopened: Iterable[int] = (),
    ) -> Task:
        """Raises `ConflictError` unless `version` is the current one. None leaves a field as it
        is, and an empty value clears it. `done`, `dropped` and `reopened` are steps' numbers."""
        body = check_arguments(
            id=id,
            version=version,
            add_steps=add_steps,
            done=done,
            dropped=dropped,
            reopened=reopened,
        ) | given(
            goal=goal,
            constraints=constraints,
            missing=missing,
            blockers=blockers,
            next_step=next_step,
            status=status,
        )
        return self._post("tasks/update", body, changes=True).read(Task)

    def resume(self, query: str, *, budget: int = 2000, untrusted: bool = False) -> Resumption:
        """Finds the open task that the user's words are about, or the one with this id.

        `budget` bounds, in tokens, the preferences and the attempts that no summary covers. With
        `untrusted`, untrusted attempts and exceptions are given too, fenced.
        """
        body = check_arguments(query=query, budget=budget, untrusted=untrusted)
        return self._post("tasks/resume", body).read(Resumption)

    def act(
        self, id: str, text: str, *, decision_id: str | None = None, step: int | None = None
    ) -> Attempt:
        """Adds what the agent did or tried to the task's tree. `decision_id` makes that decision
        the task's, and `step` says which step it is for."""
        body = check_arguments(id=id, text=text) | given(decision_id=decision_id, step=step)
        return self._grow("act", body)

    def observe(self, id: str, text: str, *, source: str) -> Attempt:
        """Adds what came back to the task's tree, as an event from that source."""
        return self._grow("observe", check_arguments(id=id, text=text, source=source))

    def summarize(self, id: str, text: str) -> Attempt:
        """Sums up the attempts since the last summary. It counts only once it is checked."""
        return self._grow("summarize", check_arguments(id=id, text=text))

    def check(self, summary_id: str, *, passed: bool) -> Attempt:
        """A checker's or a person's verdict on a summary. Never let a model call this."""
        return self._grow("check", check_arguments(summary_id=summary_id, passed=passed))

    def go_back(self, id: str, *, reason: str, boundary: str | None = None) -> Attempt:
        """Abandons all that followed a boundary, and starts a new branch there.

        A boundary is a checked summary, by default the last, or the task's own id for its start.
        """
        return self._grow("back", check_arguments(id=id, reason=reason) | given(boundary=boundary))

    def attempts(self, id: str, *, abandoned: bool = False) -> builtins.list[Attempt]:
        """The live branch, oldest first; with `abandoned`, the whole tree."""
        body = check_arguments(id=id, abandoned=abandoned)
        return self._post("tasks/attempts", body).read(list[Attempt])

    def _grow(self, path: str, body: Mapping[str, Any]) -> Attempt:
        return self._post(f"tasks/{path}", body, changes=True).read(Attempt)
