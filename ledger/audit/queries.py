from ..tenant import Tenant


class Audit:
    def __init__(self, tenant: Tenant) -> None:
        self._tenant = tenant
