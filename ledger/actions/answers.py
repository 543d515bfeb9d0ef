"""Turns whatever a tool or handler returned into text that can be stored."""

import json

from ..inputs import MAX_TEXT_BYTES


def as_text(answer: object) -> str:
    """Never fails: by now the action has happened, and its record must not be lost."""
    if not isinstance(answer, str) or not answer.strip():
        try:
            answer = json.dumps(answer, ensure_ascii=False, default=str)
        except Exception:
            answer = f"<{type(answer).__name__}>"
    return answer.strip().encode(errors="replace")[:MAX_TEXT_BYTES].decode(errors="ignore")
