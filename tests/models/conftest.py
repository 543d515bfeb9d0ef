import pytest

from .mock import model_server


@pytest.fixture
def server():
    with model_server() as running:
        yield running
