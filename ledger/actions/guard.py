"""A decorator that puts the whole gate around a tool function."""

import asyncio
import functools
import inspect
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ..errors import InvalidInputError
from ..model import Verdict
from .answers import as_text
from .decision import ActionDeniedError, Decision
from .outcome import parse_outside_source

if TYPE_CHECKING:
    from ..session import Session

_Tool = TypeVar("_Tool", bound=Callable[..., Any])


def guard(
    session: "Session | Callable[[], Session]",
    action: str | None = None,
    *,
    confirm: Callable[[Decision], bool | Awaitable[bool]] | None = None,
    supported_by: Callable[[dict[str, Any]], Iterable[str]] | None = None,
    source: str | None = None,
    ignore: Iterable[str] = (),
) -> Callable[[_Tool], _Tool]:
    """Authorizes each call of a sync or async tool, spends the decision, runs the tool, and
    records its result as the outcome. A call that may not run raises `ActionDeniedError`.

    `session` may be a function that returns the current one. `action` defaults to the tool's
    name. `confirm` asks the user, and only `True` is a yes. `supported_by` gives memory ids for
    the arguments. `ignore` names parameters that the host supplies and no model chooses.
    """
    if source is not None:
        parse_outside_source(source)  # Now, and not after the tool has acted.
    ignored = frozenset([ignore] if isinstance(ignore, str) else ignore)

    def decorate(tool: _Tool) -> _Tool:
        if inspect.isgeneratorfunction(tool) or inspect.isasyncgenfunction(tool):
            raise InvalidInputError("a generator cannot be guarded: it acts after it has returned")
        name, signature = action or tool.__name__, inspect.signature(tool)

        def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Call:
            arguments = _arguments(signature.bind(*args, **kwargs), ignored)
            support = list(supported_by(arguments)) if supported_by else []
            return _Call(session() if callable(session) else session, name, arguments, support)

        @functools.wraps(tool)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            call = begin(args, kwargs)
            decision = call.authorize()
            if confirm and decision.verdict is Verdict.CONFIRM and confirm(decision) is True:
                decision = call.session.confirm(decision.id)
            call.use(decision)
            result = tool(*args, **kwargs)
            if inspect.iscoroutine(result):
                result.close()
                raise InvalidInputError("the tool returned a coroutine: define it with async def")
            call.session.complete(decision.id, evidence=as_text(result), source=source)
            return result

        @functools.wraps(tool)
        async def guarded_async(*args: Any, **kwargs: Any) -> Any:
            call = begin(args, kwargs)
            decision = await asyncio.to_thread(call.authorize)
            if confirm and decision.verdict is Verdict.CONFIRM:
                answer = confirm(decision)
                if (await answer if inspect.isawaitable(answer) else answer) is True:
                    decision = await asyncio.to_thread(call.session.confirm, decision.id)
            await asyncio.to_thread(call.use, decision)
            result = await tool(*args, **kwargs)
            await asyncio.to_thread(
                call.session.complete, decision.id, evidence=as_text(result), source=source
            )
            return result

        if inspect.iscoroutinefunction(tool):
            return cast(_Tool, guarded_async)
        if inspect.iscoroutinefunction(confirm):
            raise InvalidInputError("an async confirm needs an async tool")
        return cast(_Tool, guarded)

    return decorate


@dataclass(frozen=True, slots=True)
class _Call:
    session: "Session"
    action: str
    arguments: dict[str, Any]
    """The very objects that the tool will get, so `use` notices a change to them."""
    support: list[str]

    def authorize(self) -> Decision:
        return self.session.authorize(self.action, self.arguments, supported_by=self.support)

    def use(self, decision: Decision) -> None:
        if not decision.allowed:
            raise ActionDeniedError(decision)
        self.session.use(decision.id, self.action, self.arguments)


def _arguments(bound: inspect.BoundArguments, ignored: frozenset[str]) -> dict[str, Any]:
    """Defaults are included, since the tool acts on them too."""
    bound.apply_defaults()
    arguments: dict[str, Any] = {}
    for place, (name, value) in enumerate(bound.arguments.items()):
        if name in ignored or (place == 0 and name in ("self", "cls")):
            continue
        if bound.signature.parameters[name].kind is not inspect.Parameter.VAR_KEYWORD:
            arguments[name] = value
        elif arguments.keys() & value.keys():
            raise InvalidInputError("a keyword argument has the name of a positional one")
        else:
            arguments.update(value)
    return arguments
