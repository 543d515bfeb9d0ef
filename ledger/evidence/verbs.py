from ..tenant import Tenant


class Evidence:
    def __init__(self, tenant: Tenant) -> None:
        self._tenant = tenant
