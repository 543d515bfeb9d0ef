"""The Rego behind an OPA server's decisions: which modules count, and how to run them later."""

import tempfile
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from .engine import ENTRY_POINTS, PolicyError
from .wasm import shipped_bundle

_Path = tuple[str, ...]


class Rego(msgspec.Struct, frozen=True):
    """Sorted and without file names, so that servers with the same Rego give the same digest."""

    sources: tuple[str, ...]
    reads_data: bool
    """Whether it also depends on data documents, which are not part of it."""


class Listed(msgspec.Struct):
    """A module as `GET /v1/policies` gives it. The tree is large, and decoded only on a change."""

    raw: str
    ast: msgspec.Raw


class _Module(NamedTuple):
    source: str
    package: _Path
    rules: object


def deciding_rego(listing: Sequence[Listed]) -> Rego:
    """The modules that the three decisions can reach.

    The rest is left out: tests, other applications' rules, and the `system` packages, where the
    server's own access rules may hold tokens.
    """
    modules = [module for module in map(_parse, listing) if module.package[:1] != ("system",)]
    packages = {module.package for module in modules}
    wanted = [tuple(path.split("/")[:-1]) for path in ENTRY_POINTS.values()]
    if missing := [".".join(package) for package in wanted if package not in packages]:
        raise PolicyError(
            f"The OPA server holds no package {', '.join(missing)}. Write the Rego with "
            "`memory-ledger policy init DIR`, and start it with `opa run --server DIR`."
        )
    sources, reads_data = [], False
    while wanted:
        path = wanted.pop()
        reads_data |= not any(_is_within(path, package) for package in packages)
        for module in list(modules):
            if _is_within(path, module.package) or _is_within(module.package, path):
                modules.remove(module)
                sources.append(module.source)
                wanted.extend(set(_references(module.rules)))
    return Rego(tuple(sorted(sources)), reads_data)


def _parse(listed: Listed) -> _Module:
    tree = msgspec.json.decode(listed.ast)
    package = tuple(term["value"] for term in tree["package"]["path"][1:])
    return _Module(listed.raw, package, tree.get("rules"))


def _is_within(path: _Path, outer: _Path) -> bool:
    return path[: len(outer)] == outer


def _references(node: Any) -> Iterator[_Path]:
    """The constant start of each reference to `data`. OPA has already resolved the imports."""
    if isinstance(node, dict):
        terms: Any = node.get("value")
        if node.get("type") == "ref" and (terms[0]["type"], terms[0]["value"]) == ("var", "data"):
            steps = [term["value"] if term["type"] == "string" else None for term in terms[1:]]
            yield tuple(steps[: steps.index(None)] if None in steps else steps)  # type: ignore[arg-type]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _references(child)


def is_shipped(rego: Rego) -> bool:
    return list(rego.sources) == sorted(
        file.read_bytes().decode()
        for file in resources.files("memory_ledger.policies").iterdir()
        if file.name.endswith(".rego") and not file.name.endswith("_test.rego")
    )


@lru_cache(maxsize=8)
def to_wasm(rego: Rego) -> bytes:
    """Any but the shipped Rego needs the `opa` program."""
    if is_shipped(rego):
        return shipped_bundle()
    from .compiler import compile_policy

    with tempfile.TemporaryDirectory() as folder:
        for number, source in enumerate(rego.sources):
            Path(folder, f"{number}.rego").write_bytes(source.encode())
        return compile_policy(Path(folder), strict=False)
