#!/usr/bin/env bash
# Installs the project as a user would, with pip, and runs the demo away from the checkout.
# The wheel holds the working tree; the git URL gives the last commit. Run by `make install-check`.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
python=$checkout/.venv/bin/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# Through this the checkout could supply a file that the package lacks.
unset PYTHONPATH

install_and_run() {
    local name=$1 requirement=$2
    echo "Installing from $name"
    "$python" -m venv "$name"
    "$name/bin/python" -m pip install --quiet --disable-pip-version-check \
        --constraint "$checkout/constraints.txt" "$requirement"
    "$name/bin/memory-ledger" demo
    "$name/bin/python" - <<'PYTHON'
from importlib.util import find_spec

import memory_ledger

extras = "fastapi httpx jwt onnxruntime opa_client prometheus_client psycopg uvicorn".split()
assert not [name for name in extras if find_spec(name)], "the base install brought in an extra"
try:
    memory_ledger.Ledger.open("postgresql:///ledger", keys="keys")
except memory_ledger.UnavailableError as error:
    assert error.code == "missing_extra" and "[postgres]" in str(error), error
else:
    raise AssertionError("opened PostgreSQL without its driver")
PYTHON
}

# uv builds the wheel from the source distribution, so this checks both.
"$checkout/.venv/bin/uv" build --quiet --python "$python" --out-dir "$scratch/dist" "$checkout"
install_and_run wheel "$scratch"/dist/*.whl
"$python" - "$checkout" "$scratch"/dist/*.whl <<'PYTHON'
import pathlib, sys, zipfile

checkout, packed = pathlib.Path(sys.argv[1]), zipfile.ZipFile(sys.argv[2]).namelist()
folders = (checkout / "api/console" / name for name in ("assets", "templates", "wording"))
files = [path.relative_to(checkout) for folder in folders for path in folder.rglob("[!.]*.*")]
missing = [str(path) for path in files if f"memory_ledger/{path.as_posix()}" not in packed]
assert files and not missing, f"the wheel lacks some of the console's files: {missing}"
PYTHON

url=$("$python" -c 'import pathlib, sys; print(pathlib.Path(sys.argv[1]).as_uri())' "$checkout")
install_and_run git "git+$url"
