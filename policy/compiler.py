"""Compiles a folder of Rego to one WebAssembly module, with the `opa` program."""

import argparse
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from .engine import ENTRY_POINTS, PolicyError
from .wasm import WasmEngine

_TIMEOUT_SECONDS = 120
_DATA_FILES = ("data.json", "data.yaml", "data.yml")


def compile_policy(folder: Path) -> bytes:
    """Check and compile every `.rego` file under a folder, but for the `*_test.rego` files."""
    sources = _find_sources(folder)
    opa = shutil.which("opa")
    if opa is None:
        raise PolicyError(
            "Compiling a policy needs the `opa` program on PATH. See "
            "https://www.openpolicyagent.org/docs, or run `conda install -c conda-forge opa`."
        )
    opa = str(Path(opa).absolute())
    _run([opa, "check", "--strict", "--", *sources], folder)
    with tempfile.TemporaryDirectory() as scratch:
        bundle = Path(scratch, "bundle.tar.gz")
        entry_points = [f"--entrypoint={path}" for path in ENTRY_POINTS.values()]
        _run([opa, "build", "-t", "wasm", *entry_points, "-o", str(bundle), "--", *sources], folder)
        module = _extract_module(bundle)
    WasmEngine(module).check()
    return module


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


def _run(command: list[str], folder: Path) -> None:
    try:
        result = subprocess.run(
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
    if result.returncode != 0:
        raise PolicyError(f"`opa {command[1]}` failed: {(result.stderr + result.stdout).strip()}")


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
