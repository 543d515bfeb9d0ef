"""Turns a template into a page in which users' text can only ever be text."""

import hashlib
import re
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path

from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from .browser import HOME, Browser
from .words import LANGUAGES, say

_FOLDER = Path(__file__).parent
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# Controls, and what reorders or hides text. The joiners stay: Persian and emoji need them.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f"
    "\ud800-\udfff\ufeff\ufff9-\ufffb\U000e0000-\U000e007f]"
)


@cache
def assets() -> dict[str, tuple[bytes, str]]:
    """Each file's content and media type. A request's path is only ever looked up here."""
    files = (file for file in (_FOLDER / "assets").iterdir() if file.suffix in _MEDIA_TYPES)
    return {file.name: (file.read_bytes(), _MEDIA_TYPES[file.suffix]) for file in files}


@cache
def _asset_url(name: str) -> str:
    """It changes with the content, so a browser may keep the file for good."""
    return f"{HOME}/assets/{name}?v={hashlib.sha256(assets()[name][0]).hexdigest()[:12]}"


def _spell_out(value: object) -> object:
    """Applied to all that a template prints."""
    if value is None:
        return ""
    if not isinstance(value, Markup):
        value = str(value)
    shown = _UNSEEN.sub(lambda found: f"⟨U+{ord(found[0]):04X}⟩", value)
    return Markup(shown) if isinstance(value, Markup) else shown


def _verbatim(value: object) -> Markup:
    """For a field's value, which must come back as it was sent."""
    text = str(escape("" if value is None else value))
    return Markup(_UNSEEN.sub(lambda found: f"&#{ord(found[0])};", text))


def _in_utc(pattern: str, moment: datetime) -> str:
    return moment.astimezone(UTC).strftime(pattern)


@cache
def _environment(language: str) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_spell_out,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(
        t=partial(say, language), asset=_asset_url, language=language, languages=LANGUAGES
    )
    environment.filters.update(
        number="{:,}".format,
        day=partial(_in_utc, "%Y-%m-%d"),
        moment=partial(_in_utc, "%Y-%m-%d %H:%M:%S"),
        verbatim=_verbatim,
    )
    return environment


def render(browser: Browser, template: str, status: int, values: dict[str, object]) -> HTMLResponse:
    request = browser.request
    path = request.scope["path"]
    section = path.removeprefix(HOME).strip("/").partition("/")[0]
    notice = browser.recall("notice")
    browser.forget("notice")
    frame = {
        "visit": None,
        "section": section or "overview",
        "here": address_of(browser) if request.method == "GET" else f"{HOME}/{section}",
        "form_token": browser.form_token,
        "bearer": getattr(request.state, "bearer", None),
        "is_signed_in": browser.credential is not None,
        "flash": notice and say(browser.language, notice[0], **notice[1]),
    }
    page = _environment(browser.language).get_template(template).render(frame | values)
    return HTMLResponse(page, status)


def address_of(browser: Browser) -> str:
    scope = browser.request.scope
    path, query = scope["raw_path"].decode("latin-1"), scope["query_string"].decode("latin-1")
    return f"{path}?{query}" if query else path
