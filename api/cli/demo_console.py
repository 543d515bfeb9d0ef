"""`demo --serve`: the console, on loopback, over a ledger that lasts as long as the command."""

import json
import secrets
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from memory_ledger import Ledger, Principal

from .. import http
from . import output
from .demo_scenes import fill

_LINK_MINUTES = 30
_ROLES = ("auditor", "reviewer", "privacy_officer", "content_reader")


def serve_demo(port: int, as_json: bool) -> None:
    if not as_json:
        output.say("Filling a ledger by real calls, in a temporary folder…", aside=True)
    with tempfile.TemporaryDirectory(prefix="memory-ledger-demo-") as temporary:
        folder = Path(temporary, "memory")
        fill(folder, datetime.now(UTC))
        with Ledger.open(folder, create=False) as ledger:
            key = ledger.add_principal(Principal("demo", roles=_ROLES))
        # The key itself is never shown, so neither a terminal nor a browser can keep it.
        invitation = http.Invitation(
            secrets.token_urlsafe(16), key, time.time() + _LINK_MINUTES * 60
        )

        def announce(url: str) -> None:
            link = f"{url}/console/sign-in/link?code={invitation.code}"
            told = (
                f"Open the console:\n\n  {link}\n\n"
                f"The link signs in once, within {_LINK_MINUTES} minutes. "
                "Ctrl-C stops the server and deletes the ledger."
            )
            print(json.dumps({"url": url, "sign_in": link}) if as_json else told, flush=True)

        config = http.Config(str(folder), invitation=invitation)
        http.serve(config, port=port, on_listening=announce, quiet=True)
