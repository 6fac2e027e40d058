import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

matplotlib.use("Agg")
settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LTRNB_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    """``real_data("mq2008")`` is that folder under LTRNB_DATA; without it the test is skipped."""
    root = os.environ.get("LTRNB_DATA")

    def find(name):
        if not root or not (Path(root) / name).exists():
            pytest.skip(f"needs {name} in the folder that LTRNB_DATA names")
        return (Path(root) / name).resolve()

    return find
