import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real market files, named by QDESK_DATA."""
    if not os.environ.get("QDESK_DATA"):
        pytest.skip("QDESK_DATA is not set")
    return Path(os.environ["QDESK_DATA"]).resolve()
