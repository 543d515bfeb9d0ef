"""A session's tasks, for asyncio."""

from ..client.tasks import RemoteTasks
from .threads import Twin, awaitable


class AsyncTasks(Twin):
    start = awaitable(RemoteTasks.start)
    get = awaitable(RemoteTasks.get)
    list = awaitable(RemoteTasks.list)
    update = awaitable(RemoteTasks.update)
    resume = awaitable(RemoteTasks.resume)
    act = awaitable(RemoteTasks.act)
    observe = awaitable(RemoteTasks.observe)
    summarize = awaitable(RemoteTasks.summarize)
    check = awaitable(RemoteTasks.check)
    go_back = awaitable(RemoteTasks.go_back)
    attempts = awaitable(RemoteTasks.attempts)
