import pytest

from tests.support.reading import read_table
from tests.support.untidy import write


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "t.csv"


@pytest.fixture
def table(path):
    """Reads text or bytes as net-fit would."""
    return lambda content, *more, **options: read_table(write(path, content), *more, **options)
