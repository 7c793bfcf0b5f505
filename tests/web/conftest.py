import pytest
from fastapi.testclient import TestClient

from embryokit.web import make_app
from tests.browser import browser, page  # noqa: F401


@pytest.fixture(scope="session")
def client(grader):
    with TestClient(make_app(grader), base_url="http://127.0.0.1") as client:
        yield client


@pytest.fixture(scope="session")
def images(blastocysts):
    return [specimen.image for specimen in blastocysts[0]]
