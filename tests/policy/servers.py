"""The real OPA server on a loopback port, and certificates for it."""

import ipaddress
import socket
import subprocess
import time
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class OpaProcess:
    def __init__(self, program, *arguments):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._command = [program, "run", "--server", "--skip-version-check", "--log-level=error"]
        self._command += [f"--addr=127.0.0.1:{self.port}", *map(str, arguments)]
        self.start()

    def start(self):
        self.process = subprocess.Popen(self._command)
        for _ in range(3000):
            assert self.process.poll() is None, "opa did not start"
            try:
                socket.create_connection(("127.0.0.1", self.port)).close()
                return
            except ConnectionRefusedError:
                time.sleep(0.01)
        self.stop()
        raise AssertionError("opa does not listen")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def put(self, path, text):
        import requests

        with requests.Session() as session:
            session.trust_env = False
            session.put(f"{self.url}/v1/{path}", data=text.encode()).raise_for_status()


def certify(folder, name, issuer=None):
    """Writes NAME.pem and NAME.key for 127.0.0.1; with no issuer, for an authority."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    issuer_name, issuer_key = issuer or (subject, key)
    address = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    usage = x509.KeyUsage(True, False, False, False, False, issuer is None, False, False, False)
    certificate = (
        x509.CertificateBuilder(issuer_name, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=1))
        .add_extension(x509.BasicConstraints(issuer is None, None), True)
        .add_extension(usage, True)
        .add_extension(x509.SubjectAlternativeName([address]), False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), False
        )
        .sign(issuer_key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / f"{name}.pem").write_bytes(certificate.public_bytes(pem))
    (folder / f"{name}.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    )
    return subject, key
