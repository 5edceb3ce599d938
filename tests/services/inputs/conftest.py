import pytest

from tests.support.files import reader


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)
