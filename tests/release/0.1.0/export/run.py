"""Runs the model in this folder on its sample inputs, or on the .npy files that are given.

It needs only iree-base-runtime, in the version that manifest.json names.
"""

import json
import sys
from pathlib import Path

import numpy as np
from iree import runtime
from iree.runtime import flags

folder = Path(__file__).parent
manifest = json.loads((folder / "manifest.json").read_text("utf-8"))
if manifest["stack_bytes"]:
    flags.parse_flags(f"--task_worker_stack_size={manifest['stack_bytes']}")
config = runtime.Config(manifest["driver"])
modules = list(config.default_vm_modules)
if manifest["weights"]:
    index = runtime.ParameterIndex()
    index.load(str(folder / manifest["weights"]))
    provider = index.create_provider(scope="model")
    modules.append(runtime.create_io_parameters_module(config.vm_instance, provider))
modules.append(runtime.VmModule.mmap(config.vm_instance, str(folder / "model.vmfb")))
config.default_vm_modules = ()
function = runtime.load_vm_modules(*modules, config=config)[-1][manifest["function"]]

samples = [folder / f"input{number}.npy" for number in range(len(manifest["inputs"]))]
inputs = zip(manifest["inputs"], map(np.load, sys.argv[1:] or samples), strict=True)
results = function(*(array.item() if declared["scalar"] else array for declared, array in inputs))
for number, result in enumerate(results if isinstance(results, tuple) else [results]):
    array = np.asarray(result)
    print(f"output {number}: {array.dtype}{list(array.shape)}, starting {array.ravel()[:4]}")
