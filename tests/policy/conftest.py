import pytest

from tests.support.clients import APIS
from tests.support.lockers import read_locker
from tests.support.server import MockServer


@pytest.fixture
def server():
    with MockServer(read_locker) as server:
        yield server


@pytest.fixture(params=APIS, ids=lambda api: api.name)
def api(request):
    return request.param
