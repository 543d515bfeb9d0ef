from .threads import Twin


class AsyncEvidence(Twin):
    pass
