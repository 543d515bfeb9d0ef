"""Compiles a folder of Rego to one WebAssembly module, with the `opa` program."""

import argparse
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import msgspec

from .engine import ENTRY_POINTS, PolicyError
from .wasm import WasmEngine

_TIMEOUT_SECONDS = 120
_DATA_FILES = ("data.json", "data.yaml", "data.yml")


class OpaMissingError(PolicyError):
    """The machine lacks `opa`, so nothing is known about the policy itself."""


class _Location(msgspec.Struct):
    file: str
    row: int

    def __str__(self) -> str:
        return f"{self.file}:{self.row}"


class _Fault(msgspec.Struct):
    message: str
    location: _Location | None = None


class _Faults(msgspec.Struct):
    errors: list[_Fault]


class _TestResult(msgspec.Struct):
    name: str
    location: _Location
    fail: bool = False
    skip: bool = False
    error: object = None


def compile_policy(folder: Path, *, strict: bool = True) -> bytes:
    """Check and compile every `.rego` file under a folder, but for the `*_test.rego` files."""
    sources, opa = _find_sources(folder), _find_opa()
    if strict:
        _check(opa, sources, folder)
    with tempfile.TemporaryDirectory() as scratch:
        bundle = Path(scratch, "bundle.tar.gz")
        entry_points = [f"--entrypoint={path}" for path in ENTRY_POINTS.values()]
        command = [opa, "build", "-t", "wasm", *entry_points, "-o", str(bundle), "--", *sources]
        if (result := _run(command, folder)).returncode != 0:
            raise _failure("build", result)
        module = _extract_module(bundle)
    WasmEngine(module).check()
    return module


def run_tests(folder: Path) -> int:
    """Run the Rego tests under a folder, and return how many passed. One failure raises."""
    tests = {path.relative_to(folder).as_posix() for path in folder.rglob("*_test.rego")}
    files, opa = [*_find_sources(folder), *sorted(tests)], _find_opa()
    _check(opa, files, folder)
    result = _run([opa, "test", "--format=json", "--", *files], folder)
    try:
        outcomes = msgspec.json.decode(result.stdout or "null", type=list[_TestResult] | None) or []
    except msgspec.DecodeError:
        raise _failure("test", result) from None
    if failed := [f"{t.location}: {t.name}" for t in outcomes if t.fail or t.error]:
        raise PolicyError(f"These tests fail: {'; '.join(failed)}. Mend the policy or the tests.")
    # OPA also gives a failing status when a test was only skipped.
    if result.returncode != 0 and not outcomes:
        raise _failure("test", result)
    return sum(not outcome.skip for outcome in outcomes)


def _find_opa() -> str:
    opa = shutil.which("opa")
    if opa is None:
        raise OpaMissingError(
            "Compiling a policy needs the `opa` program on PATH. See "
            "https://www.openpolicyagent.org/docs, or run `conda install -c conda-forge opa`. "
            "Settings and a compiled .wasm load without it."
        )
    return str(Path(opa).absolute())


def _check(opa: str, files: list[str], folder: Path) -> None:
    result = _run([opa, "check", "--strict", "--format=json", "--", *files], folder)
    if result.returncode == 0:
        return
    try:
        faults = msgspec.json.decode(result.stderr or result.stdout, type=_Faults).errors
    except msgspec.DecodeError:
        raise _failure("check", result) from None
    listed = "; ".join(f"{f.location}: {f.message}" if f.location else f.message for f in faults)
    raise PolicyError(f"The policy does not compile: {listed}")


def _failure(step: str, result: subprocess.CompletedProcess[str]) -> PolicyError:
    return PolicyError(f"`opa {step}` failed: {' '.join((result.stderr + result.stdout).split())}")


def _find_sources(folder: Path) -> list[str]:
    """Sorted relative names: OPA writes them into the module, which must not vary by machine."""
    if not folder.is_dir():
        raise PolicyError(f"{folder} is not a folder. Name the folder that holds the .rego files.")
    files = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    for path in files:
        # A rule that denies by this data would be silently undefined.
        if path.name in _DATA_FILES:
            raise PolicyError(
                f"{path}: data files are not compiled into a policy. Put the values under "
                "`custom` in the settings and read `input.settings.custom`."
            )
    sources = sorted(
        path.as_posix()
        for path in files
        if path.suffix == ".rego" and not path.name.endswith("_test.rego")
    )
    if not sources:
        raise PolicyError(f"{folder} holds no .rego files. Start from a copy of the shipped ones.")
    return sources


def _run(command: list[str], folder: Path) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            cwd=folder,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise PolicyError(f"`opa {command[1]}` could not be run: {error}") from error


def _extract_module(bundle: Path) -> bytes:
    with tarfile.open(bundle) as archive:
        for member in archive:
            if member.name.lstrip("/") == "policy.wasm" and (file := archive.extractfile(member)):
                return file.read()
    raise PolicyError("`opa build` wrote no policy.wasm. Use OPA 1.0 or later.")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m memory_ledger.policy.compiler", description=__doc__
    )
    parser.add_argument("folder", type=Path, help="the folder of .rego files")
    parser.add_argument("out", type=Path, help="where to write the module")
    options = parser.parse_args()
    try:
        options.out.write_bytes(compile_policy(options.folder))
    except (PolicyError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
