import pytest

from tests.support.pipeline import Pipeline


@pytest.fixture
def database(request):
    """The settings for it. Modules marked `on_both_databases` get each in turn."""
    on_server = getattr(request, "param", "sqlite") == "postgresql"
    return {"url": request.getfixturevalue("postgres").new_database()} if on_server else {}


@pytest.fixture
def make_pipeline(tmp_path, database):
    made = []

    def make(folder="data", **settings):
        made.append(Pipeline(tmp_path / folder, **{"database": database} | settings))
        return made[-1]

    yield make
    for one in made:
        one.context.close()


@pytest.fixture
def pipeline(make_pipeline):
    return make_pipeline()
