"""The main job, with no key and no server, on the language reference that ships with Python."""

import subprocess
import sys
import tempfile
from pathlib import Path
from pydoc_data.topics import topics

QUESTION = "Why should a mutable object not be used as a default parameter value?"

with tempfile.TemporaryDirectory() as folder:
    # Several topics are the same text under different names.
    for text, name in {text: name for name, text in topics.items()}.items():
        Path(folder, f"{name}.txt").write_text(text, encoding="utf-8")
    print(f'$ semmem research "{QUESTION}" --docs python-reference/\n', flush=True)
    command = ["research", QUESTION, "--docs", folder, "--budget", "300", "--store", ":memory:"]
    sys.exit(subprocess.run([sys.executable, "-m", "semmem", *command], check=False).returncode)
