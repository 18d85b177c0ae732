import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("SEMMEM_DATA"):
        pytest.skip("set SEMMEM_DATA to the folder of public data sets; see docs/benchmarks.md")
    return Path(os.environ["SEMMEM_DATA"])
