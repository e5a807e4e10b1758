"""Measures the networks of a self-test: Passbench's builds, stock IREE's, and PyTorch."""

import argparse
import importlib.util
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from contenders import Loaded
from measure import Run, measure
from networks import Network
from run import HERE, Export
from seeded import with_weights


def measure_networks(options: argparse.Namespace) -> int:
    """Returns the exit status."""
    if not _has_pytorch():
        print("PyTorch is not installed here, so it is left out as a baseline.")
    status: int = measure(_networks(options), options)
    return status


def _has_pytorch() -> bool:
    return importlib.util.find_spec("torch") is not None


def _networks(options: argparse.Namespace) -> Iterator[tuple[str, list[Run]]]:
    """Only one at a time is unpacked."""
    manifest = Export().manifest
    for entry in manifest["networks"]:
        network = Network(**entry["network"])
        with tempfile.TemporaryDirectory() as scratch:
            runs = [_unpacked(build, Path(scratch), options) for build in entry["builds"]]
            samples = next((run.folder for run in runs if run.load), None)
            if samples and _has_pytorch():
                load = partial(_in_pytorch, network, samples, manifest["target"], options.threads)
                runs.append(Run({"title": "PyTorch"}, load, samples))
            yield network.name, runs


def _unpacked(build: dict[str, Any], scratch: Path, options: argparse.Namespace) -> Run:
    if build["failure"]:
        return Run.failed(build["title"], build["failure"])
    folder = Path(tempfile.mkdtemp(dir=scratch))
    try:
        with zipfile.ZipFile(HERE / build["file"]) as archive:
            archive.extractall(folder)
        (folder / "model.vmfb").write_bytes(with_weights((folder / "model.seeded").read_bytes()))
    except (OSError, zipfile.BadZipFile, zlib.error) as error:
        return Run.failed(build["title"], f"Cannot unpack {build['file']}: {error}")
    return Run.of_module(build["title"], folder, options)


def _in_pytorch(network: Network, folder: Path, target: str, threads: int | None) -> Loaded:
    """Only the contender's own process imports PyTorch."""
    from pytorch_baseline import LoadedNetwork

    return LoadedNetwork(network, Export(folder).inputs()[0], target != "cpu", threads)
