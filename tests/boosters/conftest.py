import pytest
from threadpoolctl import ThreadpoolController

_POOLS = ThreadpoolController()


@pytest.fixture(autouse=True)
def in_an_empty_folder_on_one_thread(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with _POOLS.limit(limits=1, user_api="openmp"):
        yield
    assert not list(tmp_path.iterdir()), "stray files"
