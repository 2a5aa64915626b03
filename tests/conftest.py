import os
from pathlib import Path

import pytest
from hypothesis import settings

# No test may reach W&B's service or a metadata address. Tests of logging bring their own mock.
os.environ.update(
    WANDB_MODE="disabled",
    WANDB_ERROR_REPORTING="false",
    WANDB_BASE_URL="http://127.0.0.1:9",
    WANDB_X_STATS_COREWEAVE_METADATA_BASE_URL="http://127.0.0.1:9",
    OMP_NUM_THREADS="1",
)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def samples():
    """The folder of real forecast files."""
    if "TOOLKIT_SAMPLES" not in os.environ:
        pytest.skip("TOOLKIT_SAMPLES does not name the folder of sample forecasts")
    return Path(os.environ["TOOLKIT_SAMPLES"])
