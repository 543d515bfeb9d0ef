"""A loopback proxy that a test tells to lose, replace or reroute answers."""

import http.client
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

DROP = "drop"
"""The server does the work, and the connection is cut before its answer."""


@dataclass
class Proxy:
    upstream: str
    url: str = ""
    requests: list = field(default_factory=list)
    """The path and headers of each."""
    script: list = field(default_factory=list)
    """One step for each request to come: DROP, a (status, headers, body), or None to pass."""
    rewrite: object = None
    """A function from an answer's path and body to another body."""
    drop_first_attempts: bool = False

    def step(self, path, headers):
        key = headers.get("Idempotency-Key")
        is_first = key and all(key != seen.get("Idempotency-Key") for _, seen in self.requests)
        self.requests.append((path, headers))
        if self.drop_first_attempts and is_first:
            return DROP
        return self.script.pop(0) if self.script else None


class _Handler(BaseHTTPRequestHandler):
    def relay(self):
        proxy, body = self.server.proxy, self.rfile.read(int(self.headers["Content-Length"] or 0))
        step = proxy.step(self.path, self.headers)
        status, headers, content = step if isinstance(step, tuple) else self.forward(proxy, body)
        if step != DROP:
            self.send_response(status)
            for name, value in (headers | {"content-length": len(content)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def forward(self, proxy, body):
        connection = http.client.HTTPConnection(urlsplit(proxy.upstream).netloc, timeout=60)
        connection.request(self.command, self.path, body, dict(self.headers))
        answer = connection.getresponse()
        content = answer.read()
        connection.close()
        if proxy.rewrite:
            content = proxy.rewrite(self.path, content)
        return answer.status, {name.lower(): v for name, v in answer.getheaders()}, content

    do_GET = do_POST = do_PUT = relay

    def log_message(self, *arguments):
        pass


@contextmanager
def start_proxy(upstream, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        scheme = "https" if tls else "http"
        server.proxy = Proxy(upstream, f"{scheme}://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.proxy
        finally:
            server.shutdown()
