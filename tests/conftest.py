import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("EDGEOCR_TEST_DATA")
    if not folder:
        pytest.skip("set EDGEOCR_TEST_DATA to the folder of real data sets")
    return Path(folder)
