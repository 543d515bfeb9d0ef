"""Keeps `fork` away from the middle of a compilation, whose locks a child would inherit."""

import os
import threading

compiling = threading.Lock()
"""Held while compiling or instantiating a module, and over a fork."""

# Hooks run last registered first. A caller whose own hook waits for threads that evaluate
# policy imports this module before it registers that hook.
os.register_at_fork(
    before=compiling.acquire, after_in_parent=compiling.release, after_in_child=compiling.release
)
