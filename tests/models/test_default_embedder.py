import json
import os
import subprocess
import sys

import numpy as np

from semmem.models.embedders.minilm import MiniLM

TEXT = "The Varde lighthouse stands on a basalt reef."
TWICE = f"""
import json
from semmem.models.embedders.minilm import MiniLM
print(json.dumps([MiniLM().embed_query({TEXT!r}).tolist() for _ in range(2)]))
"""


def assert_a_new_process_embeds_alike(**variables):
    inherited = {name: v for name, v in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    environment = inherited | {name: str(value) for name, value in variables.items()}
    printed = subprocess.check_output([sys.executable, "-c", TWICE], env=environment)
    assert np.allclose(json.loads(printed), MiniLM().embed_query(TEXT), atol=1e-5)


def test_its_runtime_keeps_no_record_of_use(tmp_path):
    from huggingface_hub.constants import HF_HOME

    assert_a_new_process_embeds_alike(HF_HOME=HF_HOME, HOME=tmp_path, XDG_CACHE_HOME=tmp_path)
    assert [*tmp_path.iterdir()] == []
