"""Writes the self-test as a folder, for a machine that has only IREE's runtime."""

import json
import shutil
import zipfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from passbench.engine.checks.expectations import Expectations, expectations_for
from passbench.engine.checks.export_folder import MANIFEST, cpu_warnings, files_listed_in
from passbench.engine.checks.export_scripts import MODULE, write_call, write_expected
from passbench.engine.checks.in_worker import network_files
from passbench.engine.errors import InputError, ModelError
from passbench.engine.frontends.opening import open_model
from passbench.engine.jobs.control import Control, Note
from passbench.engine.jobs.worker import call
from passbench.engine.measuring.baselines import stock_baseline
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.runs.calls import call_of
from passbench.engine.storage import toolchains
from passbench.engine.storage.files import digest_of
from passbench.engine.storage.folders import replacing_files
from passbench.engine.storage.leftovers import scratch_folder
from passbench.engine.trace.building import build
from passbench.engine.trace.results import Trace
from passbench.resources import MEASURING_SCRIPTS, RUN_SCRIPT, SELF_TEST_SCRIPTS
from passbench.resources.export.networks import NETWORKS, Network
from passbench.resources.export.seeded import without_weights

FORMAT = "passbench-self-test"
VERSION = 1
_SCRIPTS = (RUN_SCRIPT, *MEASURING_SCRIPTS, *SELF_TEST_SCRIPTS)
# Each build's title, by the end of its file's name. The first is compared with the others.
_TITLES = {"passbench": "Passbench", "stock": "Stock IREE"}


def write_self_test(
    folder: Path, recipe: Recipe, control: Control, networks: Sequence[Network] = NETWORKS
) -> list[str]:
    """Returns warnings. A build that does not compile is one, and a row of the results there."""
    earlier = _earlier_files(folder, networks)
    warnings = []
    entries = []
    failures = []
    retries = []
    with replacing_files(folder, earlier, MANIFEST) as staging:
        for network in networks:
            traces, expected = _built(network, recipe, control)
            retries += _lost_kernels(network, recipe, traces["passbench"])
            builds = []
            for kind, trace in traces.items():
                file = staging / _file_name(network, kind)
                failure = None
                if trace.failure:
                    failure = f"It does not compile: {trace.failure.error}"
                    failures.append(f"{network.name}, {_TITLES[kind]}: {failure}")
                else:
                    _write_build(trace, expected, file)
                    warnings = cpu_warnings(trace, control)
                builds.append({"title": _TITLES[kind], "file": file.name, "failure": failure})
            entries.append({"network": asdict(network), "builds": builds})
        if len(failures) == len(networks) * len(_TITLES):
            raise ModelError(f"No build of the self-test compiles. {failures[0]}")
        for script in _SCRIPTS:
            shutil.copy(script, staging)
        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "iree_version": toolchains.version_of(recipe.compiler, "iree-base-compiler"),
            "target": recipe.target,
            "arch": recipe.arch,
            "networks": entries,
            "sha256": {file.name: digest_of(file) for file in sorted(staging.iterdir())},
        }
        (staging / MANIFEST).write_text(json.dumps(manifest, indent=1), "utf-8")
    return [*failures, *retries, *warnings]


def _lost_kernels(network: Network, recipe: Recipe, trace: Trace) -> list[str]:
    """The results there would credit our kernels with a time that is IREE's."""
    has_lost_all = recipe.microkernels and not trace.recipe.microkernels
    if trace.failure or not (has_lost_all or trace.recipe.isolated):
        return []
    which = "any microkernel" if has_lost_all else "microkernels for some layers"
    return [f"{network.name}, {_TITLES['passbench']}: It compiles only without {which}."]


def _file_name(network: Network, kind: str) -> str:
    return f"{network.name}.{kind}.zip"


def _earlier_files(folder: Path, networks: Sequence[Network]) -> set[str]:
    """Those of an earlier self-test. Raises InputError if one of the user's would be replaced."""
    names = {MANIFEST, *(script.name for script in _SCRIPTS)}
    names |= {_file_name(network, kind) for network in networks for kind in _TITLES}
    earlier = names & set(files_listed_in(folder, FORMAT))
    if taken := sorted(name for name in names - earlier if (folder / name).exists()):
        raise InputError(
            f"{folder} already holds {', '.join(taken)}, which no earlier self-test wrote. "
            "Choose another folder."
        )
    return earlier


def _built(
    network: Network, recipe: Recipe, control: Control
) -> tuple[dict[str, Trace], Expectations]:
    recipes = {"passbench": recipe, "stock": stock_baseline(recipe, None).recipe}
    with scratch_folder() as scratch:
        path = Path(scratch, f"{network.name}.onnx")
        call(network_files.write_onnx, network, path, control=control)
        model = open_model(path, control)
        traces = {}
        for kind, each in recipes.items():
            control.emit(Note(f"Compiling {network.name} with {_TITLES[kind]}."))
            traces[kind] = build(model, each, control.within(control.timeout))
        expected = expectations_for(traces["passbench"], model.entry(None), None, control)
    if not expected:
        raise ModelError(f"No reference runs {network.name}, so it could not be checked there.")
    return traces, expected


def _write_build(trace: Trace, expected: Expectations, file: Path) -> None:
    """An export folder in an archive, with no scripts, and its module without the weights."""
    entry = trace.model.entry(None)
    module = trace.compiled_module()
    with scratch_folder() as scratch, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        folder = Path(scratch)
        task = call_of(trace, entry, expected.inputs, None, None)
        manifest = {
            **write_call(trace, entry, task, folder),
            "expected": write_expected(expected, entry, folder, generated=True),
            "sha256": {MODULE: digest_of(module)},
        }
        archive.writestr(MANIFEST, json.dumps(manifest, indent=1))
        archive.writestr("model.seeded", without_weights(module.read_bytes()))
        for array in sorted(folder.iterdir()):
            archive.write(array, array.name)
