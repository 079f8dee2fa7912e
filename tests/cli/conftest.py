import pytest


@pytest.fixture(scope="session")
def counts(small_study):
    return small_study
