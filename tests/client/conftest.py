import os

import pytest

from memory_ledger import connect
from tests.client.backend import HOST, shared_service
from tests.client.proxy import start_proxy


@pytest.fixture
def service(request):
    return shared_service(request)


@pytest.fixture
def api_key(service, clock):
    """For a new tenant."""
    key = service.add(os.urandom(6).hex(), HOST, clock)
    return service.token(key, clock)()


@pytest.fixture
def proxy(service):
    with start_proxy(service.url) as proxy:
        yield proxy


@pytest.fixture
def remote(proxy, api_key):
    with connect(proxy.url, token=api_key) as ledger:
        proxy.requests.clear()
        yield ledger
