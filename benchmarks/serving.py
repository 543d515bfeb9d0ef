"""A real `memory-ledger serve`, and a client light enough to share two cores with it."""

import http.client
import json
import os
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from memory_ledger import Ledger, Principal

from . import population
from .places import Place, scratch_folder
from .processes import COMMAND, ROOT
from .timing import require

_CONFIG = 'embedder = "benchmarks.corpus:embed"\n[limits]\nrequests_per_second = 1e9\n'


class Server(NamedTuple):
    address: str
    api_key: str
    process_id: int


@contextmanager
def serve(place: Place, *, workers: int = 1) -> Iterator[Server]:
    """At its defaults, but for the limit on one principal's rate."""
    with Ledger.open(**place.of_ledger(), create=False) as ledger:
        api_key = ledger.add_principal(Principal(f"load-{ledger.size}", roles=["application"]))
    flags = {"target": "--ledger", "keys": "--keys", "root_key": "--root-key"}
    where = [word for name, value in place.of_ledger().items() for word in (flags[name], value)]
    # A variable left in the shell could name a model or a policy server.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("MEMORY_LEDGER_")}
    with scratch_folder() as scratch, (scratch / "log").open("w") as log:
        (config := scratch / "server.toml").write_text(_CONFIG)
        options = ["--port", "0", "--workers", str(workers), "--config", str(config), "--json"]
        with subprocess.Popen(
            [sys.executable, *COMMAND, *where, "serve", *options],
            cwd=ROOT,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=log,
        ) as process:
            try:
                line = process.stdout.readline()
                while (said := Path(log.name).read_text()).count('"started"') < workers:
                    require(process.poll() is None, f"the server did not start: {said}")
                    time.sleep(0.05)
                yield Server(urlsplit(json.loads(line)["url"]).netloc, api_key, process.pid)
            finally:
                process.terminate()
        require(process.returncode == 0, "the server did not stop cleanly")


class Client:
    """One kept connection. Each call checks its answer, and returns the seconds that it took."""

    def __init__(self, server: Server) -> None:
        self._connection = http.client.HTTPConnection(server.address, timeout=120)
        self._session = f"chat-{os.urandom(4).hex()}"
        self._headers = {
            "Authorization": f"Bearer {server.api_key}",
            "Content-Type": "application/json",
        }

    def write(self, user: str, text: str) -> float:
        seconds, memory = self._post("memories", user, {"text": text}, is_change=True)
        require((memory["text"], memory["state"]) == (text, "active"), "a write was not accepted")
        return seconds

    def search(self, user: str, query: str) -> float:
        seconds, hits = self._post("memories/search", user, {"query": query})
        owners = [hit["memory"]["user"] for hit in hits]
        require(owners == [user] * 10, "a search did not give ten of the user's memories")
        return seconds

    def authorize(self, user: str, number: int) -> float:
        action = {"action": population.ACTION, "arguments": population.payment(number)}
        seconds, decision = self._post("decisions", user, action, is_change=True)
        require(decision["verdict"] == "allow", "an honest action was not allowed")
        return seconds

    def close(self) -> None:
        self._connection.close()

    def _post(self, path: str, user: str, fields: dict, is_change: bool = False):
        session = {"user": user, "agent": "assistant", "id": self._session}
        body = json.dumps({"session": session, **fields}).encode()
        headers = self._headers | ({"Idempotency-Key": str(uuid.uuid4())} if is_change else {})
        start = time.perf_counter()
        self._connection.request("POST", f"/v1/{path}", body, headers)
        response = self._connection.getresponse()
        content = response.read()
        seconds = time.perf_counter() - start
        require(response.status < 300, f"{path} gave {response.status}: {content[:300]!r}")
        return seconds, json.loads(content)
