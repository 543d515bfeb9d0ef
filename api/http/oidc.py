"""Turns an OIDC bearer token into a tenant and a principal."""

import http.client
import json
import math
import threading
import time
import urllib.request
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import jwt

from memory_ledger import DeniedError, InvalidInputError, Principal, UnavailableError

from . import logs
from .config import Oidc

# Asymmetric only: with HMAC, the issuer's public key would serve as a signing secret.
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "EdDSA")
_OVERSIGHT = frozenset({"reviewer", "auditor", "privacy_officer", "admin"})
_MAX_JWKS_BYTES = 1 << 20
_FETCH_SECONDS = 5


@dataclass(frozen=True, slots=True)
class Bearer:
    tenant: str
    principal: Principal
    subject: str | None = None
    """A token's `sub`, since many people may share one principal's name. Never logged."""


class NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *arguments: object, **options: object) -> None:
        return None


class _KeySet:
    """The issuer's keys. However many unknown key ids arrive, it is asked once per interval."""

    def __init__(self, oidc: Oidc) -> None:
        self._oidc = oidc
        self._keys: list[dict[str, Any]] = []
        self._fetched_at = self._tried_at = -math.inf
        self._lock = threading.Lock()

    def find(self, key_id: str | None) -> list[dict[str, Any]]:
        if self._is_fresh() and (found := self._matching(key_id)):
            return found
        with self._lock:
            if time.monotonic() - self._tried_at >= self._oidc.jwks_refetch_seconds:
                self._fetch()
                self._tried_at = time.monotonic()
            if self._fetched_at < self._tried_at and not self._is_fresh():
                raise UnavailableError(
                    "The token issuer's keys cannot be fetched. Try again shortly.",
                    code="issuer_unavailable",
                )
            return self._matching(key_id)

    def _is_fresh(self) -> bool:
        return time.monotonic() - self._fetched_at <= self._oidc.jwks_max_age_seconds

    def _matching(self, key_id: str | None) -> list[dict[str, Any]]:
        return [key for key in self._keys if key_id in (None, key.get("kid"))]

    def _fetch(self) -> None:
        opener = urllib.request.build_opener(NoRedirects)
        try:
            with opener.open(self._oidc.jwks_url, timeout=_FETCH_SECONDS) as response:
                keys = json.loads(response.read(_MAX_JWKS_BYTES))["keys"]
            self._keys = [key for key in keys if key.get("use", "sig") == "sig"]
            self._fetched_at = time.monotonic()
        except (OSError, http.client.HTTPException, ValueError, LookupError) as error:
            logs.failure("jwks_fetch_failed", error)
        except (TypeError, AttributeError) as error:
            logs.failure("jwks_malformed", error)


class Tokens:
    def __init__(self, oidc: Oidc) -> None:
        self._oidc, self._keys = oidc, _KeySet(oidc)

    def check(self, token: str) -> Bearer:
        """Blocks while the issuer's keys are fetched."""
        try:
            return self._bearer(self._verified_claims(token, self._oidc.audience))
        except (jwt.PyJWTError, InvalidInputError, ValueError, TypeError, RecursionError) as error:
            # The caller is told nothing, so this is how an operator finds a wrong audience.
            logs.note("token_refused", cause=type(error).__name__)
            raise DeniedError("The token is not valid.", code="bad_credential") from None

    def subject_of(self, id_token: str, client_id: str, nonce: str) -> str:
        """Who signed in, by an ID token that was issued to this client for this very sign-in."""
        try:
            claims = self._verified_claims(id_token, client_id)
            if claims.get("nonce") != nonce or claims.get("azp", client_id) != client_id:
                raise jwt.InvalidTokenError
        except (jwt.PyJWTError, ValueError, TypeError, RecursionError) as error:
            logs.note("id_token_refused", cause=type(error).__name__)
            raise DeniedError("The ID token is not valid.", code="bad_credential") from None
        return str(claims["sub"])

    def _verified_claims(self, token: str, audience: str) -> dict[str, Any]:
        header = jwt.get_unverified_header(token)
        if (algorithm := header.get("alg")) not in _ALGORITHMS:
            raise jwt.InvalidAlgorithmError
        for key in self._keys.find(header.get("kid")):
            if key.get("alg", algorithm) == algorithm:
                with suppress(jwt.InvalidSignatureError, jwt.InvalidKeyError, jwt.PyJWKError):
                    return jwt.decode(
                        token,
                        jwt.PyJWK(key, algorithm),
                        algorithms=[algorithm],
                        issuer=self._oidc.issuer,
                        audience=audience,
                        leeway=self._oidc.leeway_seconds,
                        options={
                            "require": ["iss", "aud", "exp", "sub"],
                            "enforce_minimum_key_length": True,
                        },
                    )
        raise jwt.InvalidSignatureError

    def _bearer(self, claims: dict[str, Any]) -> Bearer:
        names = self._oidc.claims
        tenant = self._oidc.tenant or _claim(claims, names.tenant)
        if not isinstance(tenant, str):
            raise jwt.MissingRequiredClaimError(names.tenant)
        roles = set(_words(_claim(claims, names.roles)) or ()) - {"owner"}
        oversees = bool(roles & _OVERSIGHT)
        # The log names principals for ever, so by default it is the client and not the person.
        client = _claim(claims, names.name) or claims.get("client_id") or "client"
        principal = Principal(
            f"oidc:{client}",
            roles=roles,
            clearance=_claim(claims, names.clearance) or "internal",
            users=_reach(_claim(claims, names.users), None if oversees else [claims["sub"]]),
            groups=_reach(_claim(claims, names.groups), None if oversees else []),
            sources=_words(_claim(claims, names.sources)),
        )
        return Bearer(tenant, principal, claims["sub"])


def _claim(claims: dict[str, Any], name: str) -> Any:
    if name in claims:
        return claims[name]
    value: Any = claims
    for part in name.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def _words(value: object) -> list[str] | None:
    if isinstance(value, str):
        return value.split()
    if value is None or isinstance(value, list):
        return value
    raise jwt.InvalidTokenError


def _reach(value: object, default: list[str] | None) -> list[str] | None:
    """None is anyone. An id may hold spaces, so a lone string is one id."""
    if value is None:
        return default
    if isinstance(value, str):
        return None if value == "*" else [value]
    return _words(value)
