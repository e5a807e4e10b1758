"""Runs the model in this folder on its sample inputs, or on the .npy files that are given.

It needs only iree-base-runtime, in the version that manifest.json names. If the folder has
the reference's outputs for the samples, it compares with those, and exits with 1 if they differ.
"""

import argparse
import json
import math
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from iree import runtime
from iree.runtime import flags
from iree.runtime.dtypes import map_dtype_to_hal_element_type

HERE = Path(__file__).parent


class Export:
    """A folder that Passbench has written."""

    def __init__(self, folder: Path = HERE) -> None:
        self.folder = folder
        self.manifest = json.loads((folder / "manifest.json").read_text("utf-8"))

    def load(self, device_name: str | None = None) -> tuple[Any, Any]:
        """The module, and the context that has its device."""
        device_name = device_name or self.manifest["driver"]
        if self.manifest["stack_bytes"]:
            flags.parse_flags(f"--task_worker_stack_size={self.manifest['stack_bytes']}")
        config = runtime.Config(device=runtime.get_device(device_name))
        if device_name.startswith("local-task"):
            wake_without_preempting()
        modules = []
        if self.manifest["weights"]:
            index = runtime.ParameterIndex()
            index.load(str(self.folder / self.manifest["weights"]))
            provider = index.create_provider(scope="model")
            modules.append(runtime.create_io_parameters_module(config.vm_instance, provider))
        module = runtime.VmModule.mmap(config.vm_instance, str(self.folder / "model.vmfb"))
        context = runtime.SystemContext([*modules, module], config)
        return context.modules[module.name], context

    def inputs(self, files: Sequence[Path] = ()) -> list[Any]:
        """Arrays, and numbers for scalars. With no `files`, they are the samples."""
        declared = self.manifest["inputs"]
        files = files or [self.folder / f"input{number}.npy" for number in range(len(declared))]
        if len(files) != len(declared):
            sys.exit(f"Give one file for each of the model's {len(declared)} inputs.")
        inputs = []
        for file, tensor in zip(files, declared, strict=True):
            # A flag may have demoted or promoted the types that the module takes.
            dtype = self.manifest["converted_types"].get(tensor["dtype"], tensor["dtype"])
            array = load_as(file, np.dtype(dtype))
            inputs.append(array.item() if tensor["scalar"] else array)
        return inputs

    def check(self, outputs: Sequence[np.ndarray]) -> dict[str, Any]:
        """The verdict on the outputs for the samples, with its summary and its caveats."""
        if not (expected := self.manifest["expected"]):
            return _verdict("not checked", "Not checked. The folder has no reference's outputs.")
        reference = expected["reference"]
        for limits in expected["outputs"]:
            number = limits["output"]
            if number >= len(outputs):
                return _verdict("differs", f"Output {number} of {reference} is missing.")
            if why := self._difference(outputs[number], limits):
                return _verdict("differs", f"Output {number} differs from {reference}: {why}.")
        if not expected["conclusive"]:
            return _verdict("inconclusive", "Inconclusive.", *expected["caveats"])
        return _verdict("matches", f"Matches {reference}.", *expected["caveats"])

    def _difference(self, actual: np.ndarray, limits: dict[str, Any]) -> str:
        """Empty if the output matches. A few elements may be outliers, where rounding decides."""
        number = limits["output"]
        expected = load_as(self.folder / f"expected{number}.npy", np.dtype(limits["dtype"]))
        if actual.shape != expected.shape:
            return f"its shape should be {list(expected.shape)}"
        if actual.dtype.kind in "iu" and expected.dtype.kind in "iu":
            # IREE's integers have no sign, so the one that a result comes with means nothing.
            actual = actual.view(f"{expected.dtype.kind}{actual.dtype.itemsize}")
        ours = actual.astype(np.complex128)
        theirs = expected.astype(np.complex128)
        with np.errstate(all="ignore"):
            same = (actual == expected) | (np.isnan(ours) & np.isnan(theirs))
            # A float cannot tell large integers apart.
            least = 1 if actual.dtype.kind in "iu" else 0
            distances = np.nan_to_num(abs(ours - theirs), nan=np.inf)
            errors = np.where(same, 0, np.maximum(distances, least))
        wrong = errors[errors > np.load(self.folder / f"allowed{number}.npy")]
        if wrong.size <= limits["outliers"] and wrong.max(initial=0) <= limits["outlier_error"]:
            return ""
        return f"{wrong.size} of {errors.size} elements differ, by up to {wrong.max():.3g}"


def _verdict(word: str, headline: str, *caveats: str) -> dict[str, Any]:
    return {"verdict": word, "summary": " ".join((headline, *caveats)), "caveats": caveats}


def load_as(file: Path, dtype: np.dtype) -> np.ndarray:
    array: np.ndarray = np.load(file)
    if array.dtype.kind == "V":
        # NumPy saves bfloat16 and 8-bit floats as raw bytes.
        return array.view(dtype)
    converted = array.astype(dtype)
    if converted.dtype.kind in "iub":
        fits = np.array_equal(converted, array)
    else:
        fits = np.array_equal(np.isinf(converted), np.isinf(array))
    if not fits:
        sys.exit(f"{file} holds values that do not fit in {converted.dtype}.")
    return converted


def to_device(array: np.ndarray, device: Any) -> Any:
    return runtime.DeviceArray(device, buffer_view(array, device))


def buffer_view(array: np.ndarray, device: Any) -> Any:
    """As plain bytes, since Python's buffer protocol has no word for types such as bfloat16."""
    place, usage = runtime.MemoryType.DEVICE_LOCAL, runtime.BufferUsage.DEFAULT
    data = array.ravel().view(np.uint8)
    buffer = device.allocator.allocate_buffer_copy(place, usage, device, data)
    return runtime.HalBufferView(buffer, array.shape, map_dtype_to_hal_element_type(array.dtype))


def to_host(result: Any, device: Any) -> np.ndarray:
    """IREE's own copy fails on Vulkan, over the alignment of host pointers."""
    if not isinstance(result, runtime.DeviceArray):
        return np.asarray(result)
    source, memory = result._buffer_view.get_buffer(), runtime.MemoryType
    if not source.byte_length():
        return np.empty(result.shape, result.dtype)
    usage = int(runtime.BufferUsage.TRANSFER_TARGET) | int(runtime.BufferUsage.MAPPING_SCOPED)
    kind = int(memory.HOST_LOCAL) | int(memory.HOST_CACHED) | int(memory.DEVICE_VISIBLE)
    copy = device.allocator.allocate_buffer(kind, usage, source.byte_length())
    semaphore = device.create_semaphore(0)
    before, after = (runtime.HalFence.create_at(semaphore, value) for value in (0, 1))
    device.queue_copy(source, copy, before, after)
    after.wait()
    data: np.ndarray = copy.map().asarray([source.byte_length()], np.dtype(np.uint8))
    return np.array(data.view(result.dtype)[: math.prod(result.shape)].reshape(result.shape))


def wake_without_preempting() -> None:
    """A caller that takes a worker's core as a call ends then spins, waiting for that worker."""
    if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def use_threads(threads: int | None) -> None:
    """Call it before the first device is made."""
    if threads:
        flags.parse_flags(f"--task_topology_group_count={threads}")


def run_once(export: Export, options: argparse.Namespace) -> None:
    inputs = export.inputs(options.files)
    use_threads(options.threads)
    module, context = export.load(options.device)
    device = context.config.device
    arguments = (to_device(x, device) if isinstance(x, np.ndarray) else x for x in inputs)
    results = module[export.manifest["function"]](*arguments)
    outputs = [to_host(x, device) for x in (results if isinstance(results, tuple) else [results])]
    for number, array in enumerate(outputs):
        print(f"output {number}: {array.dtype}{list(array.shape)}, starting {array.ravel()[:4]}")
    if export.manifest["expected"] and not options.files:
        checked = export.check(outputs)
        if checked["verdict"] == "differs":
            sys.exit(checked["summary"])
        print(checked["summary"])


def parsed_options(is_self_test: bool) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="one for each input")
    parser.add_argument("--device", help="such as local-sync or vulkan://1")
    parser.add_argument("--threads", type=int, help="on a CPU")
    parser.add_argument(
        "--measure",
        type=Path,
        metavar="RESULTS.json",
        default=Path("results.json") if is_self_test else None,
        help="check, time and profile it on the samples, and write a file that Passbench opens",
    )
    parser.add_argument("--seconds", type=float, default=3, help="how long to time each build")
    parser.add_argument("--timeout", type=float, default=300, help="the seconds for any one step")
    options = parser.parse_args()
    if options.measure and options.files:
        parser.error("A measurement uses the folder's own samples, so it takes no files.")
    for name in ("threads", "seconds", "timeout"):
        if (value := getattr(options, name)) is not None and not 0 < value < 1e6:
            parser.error(f"--{name} must be positive, and less than a million.")
    return options


def main() -> None:
    export = Export()
    is_self_test = export.manifest["format"] == "passbench-self-test"
    options = parsed_options(is_self_test)
    # These are imported late, so that this file alone is enough to run the model.
    if is_self_test:
        from self_test import measure_networks

        sys.exit(measure_networks(options))
    if options.measure:
        from measure import measure_export

        sys.exit(measure_export(options))
    run_once(export, options)


if __name__ == "__main__":
    main()
