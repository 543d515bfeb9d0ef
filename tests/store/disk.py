"""Looks at a ledger's files from outside, and runs work in other processes."""

import os
import signal
import sqlite3
import subprocess
import traceback
from contextlib import closing

DATA, KEYS, ROOT = "data/ledger.db", "keys/keys.db", "keys/root.key"


def contents(folder):
    """Read by another process: closing a live database's file here would drop our locks on it."""
    return {
        str(path.relative_to(folder)): subprocess.check_output(["cat", path])
        for path in folder.rglob("*")
        if path.is_file()
    }


def copy(source, target):
    subprocess.run(["rm", "-rf", target], check=True)
    subprocess.run(["cp", "-a", source, target], check=True)
    return target


def sql(path, statement, *values):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement, values).fetchall()


def fork(work, *arguments):
    """The child exits with 0 if `work` returns, and cleans nothing up."""
    if pid := os.fork():
        return pid
    try:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(60)
        work(*arguments)
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def wait(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def texts(ledger, user):
    return [memory.text for memory in ledger.session(user).memories()]
