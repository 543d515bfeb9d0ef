"""A witness on loopback that follows c2sp.org/tlog-witness."""

import base64
import hashlib
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from nacl.signing import SigningKey

from memory_ledger import IntegrityError, Witness
from memory_ledger.log.merkle import check_consistency

from . import outsider


class LocalWitness:
    def __init__(self, name):
        self.name, self._secret = name, SigningKey(hashlib.sha256(name.encode()).digest())
        typed = b"\4" + bytes(self._secret.verify_key)
        self._id = hashlib.sha256(name.encode() + b"\n" + typed).digest()[:4]
        self.key = f"{name}+{self._id.hex()}+{base64.b64encode(typed).decode()}"
        self.logs, self.seen, self.paths = {}, {}, []
        self.same_size_status = 422
        self._lock = threading.Lock()

    def trust(self, key):
        self.logs[key.partition("+")[0]] = key

    def cosign(self, note, time=1_800_000_000):
        text = note.rpartition("\n\n")[0] + "\n"
        signature = self._secret.sign(f"cosignature/v1\ntime {time}\n{text}".encode()).signature
        blob = base64.b64encode(self._id + time.to_bytes(8) + signature).decode()
        return f"\N{EM DASH} {self.name} {blob}\n"

    def answer(self, body):
        head, _, note = body.partition("\n\n")
        first, *proof = head.split("\n")
        old = int(first.removeprefix("old "))
        if (key := self.logs.get(note.partition("\n")[0])) is None:
            return 404, ""
        origin, size, root = outsider.open_checkpoint(note, key)
        if old > size:
            return 400, ""
        with self._lock:
            known, known_root = self.seen.get(origin, (0, None))
            if old != known:
                return 409, f"{known}\n"
            try:
                if old or proof:
                    path = list(map(base64.b64decode, proof))
                    check_consistency(old, size, path, known_root, root)
            except IntegrityError:
                return self.same_size_status if old == size else 422, ""
            self.seen[origin] = size, root
        return 200, self.cosign(note)


@contextmanager
def serving(name):
    witness = LocalWitness(name)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            witness.paths.append(self.path)
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            status, reply = witness.answer(body)
            with suppress(OSError):
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                if status == 409:
                    self.send_header("Content-Type", "text/x.tlog.size")
                self.end_headers()
                for piece in [reply] if isinstance(reply, str) else reply:
                    self.wfile.write(piece.encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        witness.member = Witness(witness.key, f"http://127.0.0.1:{server.server_port}/w/")
        try:
            yield witness
        finally:
            server.shutdown()
