"""The form of an API key: a prefix, its tenant's name, and 256 random bits."""

import base64
import secrets

_PREFIX = "mlk_"


def new_api_key(tenant: str) -> str:
    name = base64.urlsafe_b64encode(tenant.encode()).decode().rstrip("=")
    return f"{_PREFIX}{name}.{secrets.token_urlsafe(32)}"


def tenant_of_key(api_key: str) -> str | None:
    """The tenant that a key claims to be of, which proves nothing. None if it is no API key."""
    name, dot, _ = api_key.removeprefix(_PREFIX).partition(".")
    if not (api_key.startswith(_PREFIX) and dot):
        return None
    try:
        return (
            base64.b64decode(name + "=" * (-len(name) % 4), b"-_", validate=True).decode() or None
        )
    except ValueError:
        return None
