"""Runs Python in a process of its own, under a cap on memory and time."""

import json
import subprocess
import sys

MEMORY_BYTES = 1536 << 20
SECONDS = 120

_REFUSALS = f"""
import json, resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY_BYTES}, {MEMORY_BYTES}))
from passbench.engine import InputError, load_recipe, open_model
from passbench.engine.model.arrays import load_arrays
readers = dict(model=open_model, pipeline=load_recipe, arrays=lambda path: load_arrays([path]))
messages = []
for path in sys.argv[2:]:
    try:
        readers[sys.argv[1]](Path(path))
        messages.append("accepted")
    except InputError as error:
        messages.append(str(error))
print(json.dumps(messages))
"""


def refusals(kind, *paths):
    """The message of each file's InputError when it is read as a model, pipeline or arrays."""
    command = [sys.executable, "-P", "-c", _REFUSALS, kind, *map(str, paths)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
