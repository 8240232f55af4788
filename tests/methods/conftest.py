import lightgbm  # noqa: F401
import pytest
import sklearn.ensemble  # noqa: F401
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """As in a worker. The limit reaches only the libraries that are already loaded, hence the imports."""
    with threadpool_limits(1):
        yield
