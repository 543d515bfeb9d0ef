"""Memory files as memories.

A file is a fact under a key of its own, with its path in the metadata. An edit or a rename is a
new version under that key, so a file keeps its history wherever it moves. A directory exists
while it holds a file.
"""

import json
import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from memory_ledger import ConflictError, Memory, Scope, State

from ..extras import needs_extra

with needs_extra("anthropic"):
    from anthropic.lib.tools import ToolError

if TYPE_CHECKING:
    from memory_ledger import RemoteSession, Session

ROOT = "/memories"
PATH = "memory_file"
_KEY = "memory-file:"
_MAX_PATH_CHARACTERS = 1024


@dataclass(frozen=True, slots=True)
class File:
    """One version of a file."""

    memory: Memory
    key: str
    path: str

    @property
    def text(self) -> str:
        blank = self.memory.metadata.get("blank")
        return blank if isinstance(blank, str) else self.memory.text

    @property
    def is_untrusted(self) -> bool:
        return self.memory.is_untrusted


def new_key() -> str:
    return _KEY + os.urandom(12).hex()


def version(key: str, path: str, text: str) -> dict[str, Any]:
    """The arguments of `remember`. The ledger takes no blank text, and without the revision it
    would take a change of white space for a repeat."""
    metadata = {PATH: path, "revision": os.urandom(6).hex()}
    if text.strip():
        return {"text": text, "key": key, "metadata": metadata}
    return {"text": "(empty file)", "key": key, "metadata": metadata | {"blank": text}}


def as_file(memory: Memory | None) -> File | None:
    """Other people can write into a group's scope, with any key and metadata."""
    if memory is None or memory.applies_to is not Scope.USER:
        return None
    key, path = memory.key or "", memory.metadata.get(PATH)
    is_file = key.startswith(_KEY) and isinstance(path, str) and path.startswith(f"{ROOT}/")
    return File(memory, key, str(path)) if is_file else None


def files_near(
    session: "Session | RemoteSession", path: str, state: State | None = State.ACTIVE
) -> list[File]:
    """Oldest first. They include every file at, above or below the path."""
    top = "/".join(path.split("/")[:3])
    # "0" is the character after "/".
    found = session.memories(where={PATH: {"$gte": top, "$lt": f"{top}0"}}, state=state)
    return [file for memory in found if (file := as_file(memory))]


def by_path(files: Iterable[File]) -> dict[str, File]:
    """Approving a candidate can put a second file at a path. The newer one is served."""
    return {file.path: file for file in files}


def is_within(path: str, directory: str) -> bool:
    return path == directory or path.startswith(f"{directory}/")


def parse_path(given: object) -> str:
    if not isinstance(given, str) or not is_within(given, ROOT):
        raise ToolError(f"Path must start with {ROOT}, got: {given}")
    if len(given) > _MAX_PATH_CHARACTERS:
        raise ToolError(f"The path is longer than {_MAX_PATH_CHARACTERS} characters.")
    if ".." in unquote(given).replace("\\", "/").split("/"):
        raise path_error("path leads outside the root", given)
    if any(c == "\\" or unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") for c in given):
        raise ToolError("A path may hold no backslash, line break or control character.")
    return "/" + "/".join(name for name in given.split("/") if name not in ("", "."))


def path_error(cause: str, path: str) -> ToolError:
    """Worded as the SDK's own memory tool words it."""
    shown = json.dumps(path.removeprefix(ROOT).lstrip("/"), ensure_ascii=False)
    return ToolError(f"memory: {cause}: {shown}")


def changed_meanwhile() -> ConflictError:
    return ConflictError("Others keep changing these files. Try again.")
