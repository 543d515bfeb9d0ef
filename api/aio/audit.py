from .threads import Twin


class AsyncAudit(Twin):
    pass
