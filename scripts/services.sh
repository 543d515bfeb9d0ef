#!/usr/bin/env bash
# PostgreSQL with pgvector, and OPA, from conda-forge, on free loopback ports. For tests: the
# database is deleted when it stops.
#   start         starts them, and writes .tools/services.env
#   stop          stops them
#   with COMMAND  runs a command with them, if they can be had, and leaves things as they were
set -euo pipefail

script=$(cd "$(dirname "$0")" && pwd)/$(basename "$0")
cd "$(dirname "$script")/.."
settings=$PWD/.tools/services.env
python=${PYTHON:-python3}
prefix=$PWD/.tools/postgresql-18

# PostgreSQL refuses to run as root.
as_owner() {
    if [ "$(id -u)" = 0 ]; then (cd / && runuser -u nobody -- "$@"); else "$@"; fi
}

free_port() {
    "$python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

install() {
    make --no-print-directory --silent opa
    # The tests start their own Vault, and skip without it, except in CI.
    make --no-print-directory --silent vault || echo "Vault could not be had." >&2
    # Under root, a checkout in /root is closed to the user that the server runs as.
    as_owner test -x "$PWD/.tools" || prefix=/var/cache/memory-ledger/postgresql-18
    [ -x "$prefix/bin/postgres" ] || micromamba create --yes --quiet --prefix "$prefix" \
        --override-channels --channel conda-forge postgresql=18 pgvector=0.8.1
}

postgres_runs() {
    as_owner "$MEMORY_LEDGER_TEST_POSTGRES_BIN/pg_ctl" status -D "$services/data" >/dev/null 2>&1
}

opa_answers() {
    "$python" - "$opa_address" 2>/dev/null <<'PYTHON'
import http.client, sys
connection = http.client.HTTPConnection(sys.argv[1], timeout=2)
connection.request("GET", "/health")
sys.exit(connection.getresponse().status != 200)
PYTHON
}

running() {
    [ -f "$settings" ] && . "$settings" && postgres_runs && opa_answers
}

start() {
    running && return
    stop
    install
    trap stop EXIT
    local port password opa
    opa=$(make --no-print-directory --silent opa-path)
    services=$(mktemp -d "${TMPDIR:-/tmp}/memory-ledger-services.XXXXXX")
    port=$(free_port)
    opa_address=127.0.0.1:$(free_port)
    password=$("$python" -c 'import secrets; print(secrets.token_hex(16))')
    "$opa" run --server --addr "$opa_address" --skip-version-check --log-level error policies \
        </dev/null >"$services/opa.log" 2>&1 &
    touch "$settings"
    chmod 600 "$settings"
    {
        printf 'services=%q\nopa_pid=%q\nopa_address=%q\n' "$services" $! "$opa_address"
        printf 'export %s=%q\n' \
            MEMORY_LEDGER_TEST_POSTGRES "postgresql://postgres:$password@127.0.0.1:$port/postgres" \
            MEMORY_LEDGER_TEST_POSTGRES_BIN "$prefix/bin" \
            MEMORY_LEDGER_TEST_OPA "http://$opa_address"
    } >"$settings"

    echo "$password" >"$services/password"
    [ "$(id -u)" != 0 ] || chown -R nobody "$services"
    # The password is random, so it needs no stretching; the data is thrown away, so no flushing.
    as_owner "$prefix/bin/initdb" -D "$services/data" --no-sync --encoding=UTF8 --locale=C \
        --username=postgres --auth=scram-sha-256 --pwfile="$services/password" \
        --set scram_iterations=1 --set fsync=off --set full_page_writes=off >/dev/null
    as_owner "$prefix/bin/pg_ctl" start --silent --wait -D "$services/data" -l "$services/log" \
        -o "-p $port -h 127.0.0.1 -k '' -N 300" </dev/null || { cat "$services/log" >&2; exit 1; }
    for _ in $(seq 50); do opa_answers && break; sleep 0.2; done
    opa_answers || { echo "OPA did not start:" >&2; cat "$services/opa.log" >&2; exit 1; }
    trap - EXIT
    echo "PostgreSQL is on 127.0.0.1:$port and OPA on $opa_address; see .tools/services.env"
}

stop() {
    [ -f "$settings" ] || return 0
    . "$settings"
    if postgres_runs; then
        as_owner "$MEMORY_LEDGER_TEST_POSTGRES_BIN/pg_ctl" stop --silent --wait -m immediate \
            -D "$services/data"
    fi
    # After a reboot the id may be another program's.
    local command
    command=$(exec 2>&-; ps -o args= -p "$opa_pid" || tr '\0' ' ' <"/proc/$opa_pid/cmdline") || true
    case $command in
        *"--addr $opa_address "*) kill "$opa_pid" ;;
    esac
    rm -rf "$services" "$settings"
}

with() {
    if [ -n "${MEMORY_LEDGER_TEST_POSTGRES:-}" ] || running; then
        exec "$@"
    fi
    unset MEMORY_LEDGER_TEST_POSTGRES MEMORY_LEDGER_TEST_POSTGRES_BIN MEMORY_LEDGER_TEST_OPA
    # In a process of its own, since a condition switches `set -e` off.
    if bash "$script" start; then
        . "$settings"
        trap stop EXIT
    else
        trap 'echo "PostgreSQL and OPA could not be had, so their tests were skipped." >&2' EXIT
    fi
    "$@"
}

case ${1:-} in
    start | stop | with) "$@" ;;
    *) echo "usage: $0 start | stop | with COMMAND..." >&2; exit 2 ;;
esac
