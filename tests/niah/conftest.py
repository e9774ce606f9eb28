import pytest

from tests.support.niah import PROSE, save, solve, write_model, write_run
from tests.support.server import MockServer


@pytest.fixture
def server(monkeypatch):
    with MockServer(solve) as mock:
        mock.set_env(monkeypatch)
        yield mock


@pytest.fixture(autouse=True)
def project(scratch_directory, monkeypatch):
    """A niah user's folder, on a machine without niah."""
    monkeypatch.setenv("PATH", "")
    save("hay/prose.txt", PROSE)
    write_model()
    write_run()
