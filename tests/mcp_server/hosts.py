"""The host's side of a test: the official client, and a person who answers its questions."""

import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager

import httpx2
from mcp import Client, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

_MAIN = "import sys; from memory_ledger.api.cli import main; sys.exit(main())"


class Person:
    def __init__(self):
        self.questions = []
        self.answer = types.ElicitResult(action="decline")
        self.meanwhile = []

    def will_say(self, action, **content):
        self.questions.clear()
        self.answer = types.ElicitResult(action=action, content=content or None)

    async def __call__(self, context, params):
        self.questions.append(params.message)
        if self.meanwhile:
            self.meanwhile.pop()()
        return self.answer


class Host:
    def __init__(self, portal, client, person):
        self._portal, self.client, self.person = portal, client, person

    def tools(self):
        return self._portal.call(self.client.list_tools).tools

    def raw(self, tool, /, **arguments):
        return self._portal.call(self.client.call_tool, tool, arguments)

    def call(self, tool, /, **arguments):
        result = self.raw(tool, **arguments)
        assert not result.is_error, result.content
        return result.structured_content

    def error(self, tool, /, **arguments):
        result = self.raw(tool, **arguments)
        assert result.is_error, result.content
        return json.loads(result.content[0].text)["error"]

    def reset_context(self):
        request = types.Request[types.RequestParams, str](
            method="memory-ledger/resetContext", params=types.RequestParams()
        )
        self._portal.call(self.client.session.send_request, request, types.EmptyResult)


@contextmanager
def hosting(portal, transport, *, mode="auto", asks=True):
    person = Person() if asks else None
    client = Client(transport, mode=mode, elicitation_callback=person, read_timeout_seconds=120)
    with portal.wrap_async_context_manager(client):
        yield Host(portal, client, person)


def over_stdio(log, *words):
    arguments = ["-c", _MAIN, *map(str, words)]
    return stdio_client(StdioServerParameters(command=sys.executable, args=arguments), errlog=log)


def headers(key, user=None, session=None):
    named = {"Memory-Ledger-User": user, "Memory-Ledger-Session": session}
    return {"Authorization": f"Bearer {key}"} | {n: v.encode() for n, v in named.items() if v}


@asynccontextmanager
async def over_http(url, sent):
    # Plain http needs no authorities, and loading them takes longer than a test.
    plain = httpx2.AsyncClient(headers=sent, verify=False, trust_env=False, timeout=120)
    async with plain, streamable_http_client(url, http_client=plain) as streams:
        yield streams


@contextmanager
def listening(log, *words):
    command = [sys.executable, "-c", _MAIN, *map(str, words), "--http", "--port", "0"]
    clean = {name: v for name, v in os.environ.items() if not name.startswith("MEMORY_LEDGER_")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, env=clean) as process:
        try:
            yield process.stdout.readline().decode().split()[-1]
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()
    assert process.returncode == 0
