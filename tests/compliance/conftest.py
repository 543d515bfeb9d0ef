import pytest
import sqlalchemy

from ..store.disk import DATA


@pytest.fixture
def store(request, backend, tmp_path):
    """The data store, as someone without the keys reaches it."""
    url = f"sqlite:///{tmp_path / 'memory' / DATA}"
    if backend == "postgres":
        url = request.getfixturevalue("postgres")["target"].replace("://", "+psycopg://")
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    yield engine
    engine.dispose()
