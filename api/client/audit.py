from .calls import Calls
from .pinning import PinnedLog


class RemoteAudit:
    def __init__(self, calls: Calls, log: PinnedLog) -> None:
        self._calls = calls
        self._log = log
