import pytest

from .genuine import make_genuine


@pytest.fixture(scope="package")
def genuine(tmp_path_factory):
    return make_genuine(tmp_path_factory.mktemp("genuine"))
