import os
import platform
import subprocess
import sys

import pytest

PROGRAM = """
import ctypes, threading
from memory_ledger.api.http.heap import share_one_heap

share_one_heap()
thread = threading.Thread(target=bytearray, args=[50_000])
thread.start()
thread.join()
ctypes.CDLL(None).malloc_stats()
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc has these heaps")
@pytest.mark.parametrize(("chosen", "heaps"), [({}, 1), ({"MALLOC_ARENA_MAX": "4"}, 2)])
def test_threads_share_one_heap_unless_the_operator_chose_otherwise(chosen, heaps):
    variables = {k: v for k, v in os.environ.items() if k != "MALLOC_ARENA_MAX"} | chosen
    command = [sys.executable, "-c", PROGRAM]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=True)
    assert done.stderr.count("Arena") == heaps
