import pytest

from support.agents import Agent


@pytest.fixture
def agent(db) -> Agent:
    return Agent(db).authorise()
