#!/usr/bin/env bash
# Installs Debian's Chromium for the console's tests, unless a browser is on PATH. Run by .ci/run.
set -euo pipefail

for name in chromium chromium-browser google-chrome; do
    if command -v "$name" >/dev/null; then exit 0; fi
done
if ! command -v apt-get >/dev/null; then
    echo "The console's tests need Chromium on PATH. Install it, and run this again." >&2
    exit 1
fi
as_root=(env DEBIAN_FRONTEND=noninteractive)
if [ "$(id -u)" != 0 ]; then as_root=(sudo --non-interactive "${as_root[@]}"); fi
echo "Installing Chromium"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -y -qq --no-install-recommends chromium >/dev/null
