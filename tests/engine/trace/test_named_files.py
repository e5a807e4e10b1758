"""A build follows the content of every file that it reads."""

import numpy as np
import pytest

from passbench.engine import Edit, InputError, Recipe, build, open_model, run
from passbench.engine.jobs.control import Control
from passbench.engine.pipeline.kernel_edits import script_flags
from passbench.engine.pipeline.steps import Phase, Pipeline, Step
from passbench.engine.trace.results import StepStarted
from passbench.engine.trace.schedule import inputs_of, stages_of
from tests.reference import floats, tool
from tests.rewriting import (
    PDL_PASS,
    A,
    B,
    overwrite_unseen,
    pattern,
    write_sum,
    write_with_external_weights,
)

STEP = f"added/{PDL_PASS}"
OBJECT = '#hal.executable.object<{path = "d/caf\\C3\\A9 k.bin"}>'
FILE = "d/café k.bin"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return open_model(write_sum(tmp_path_factory.mktemp("sum")))


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d").mkdir()
    (tmp_path / FILE).write_bytes(b"one")
    return tmp_path / FILE


def with_patterns(path):
    options = (("patterns-file", str(path)),)
    return Recipe(edits=(Edit(STEP, PDL_PASS, after="preprocessing/start", options=options),))


def result_of(trace):
    names = [tensor.name for tensor in trace.model.entry().inputs]
    (output,) = run(trace, dict(zip(names, (A, B), strict=True))).values()
    return output


def is_followed(model, file, flags=(), step=None):
    """Whether an edit of the file changes the key, and whether it would be noticed."""
    steps = (step or Step("p/cse", "cse"),)
    pipeline = Pipeline((Phase("p", "P", steps),), tuple(flags))
    key = stages_of(model, pipeline, None, 1, Control())[-1].key
    inputs = inputs_of(model, flags, pipeline.walk(), Control())
    overwrite_unseen(file, b"two")
    return key != stages_of(model, pipeline, None, 1, Control())[-1].key, bool(inputs.changed())


def test_a_run_follows_the_patterns_file(model, file):
    file.write_bytes(pattern("mulf"))
    np.testing.assert_array_equal(result_of(build(model, with_patterns(FILE))), A * B)
    overwrite_unseen(file, pattern("subf"))
    trace = build(model, with_patterns(FILE))
    np.testing.assert_array_equal(result_of(trace), A - B)
    assert "arith.subf" in next(r for r in trace.results if r.step == STEP).after.read_text()

    overwrite_unseen(file, pattern("mulf"))
    events = []
    build(model, with_patterns(FILE), Control(events.append))
    assert not any(isinstance(event, StepStarted) for event in events)


def test_a_file_saved_during_a_build_leaves_nothing_wrong_in_the_cache(model, file):
    def save_once(event):
        if isinstance(event, StepStarted) and not saved:
            saved.append(file.write_bytes(pattern("divf")))

    saved = []
    file.write_bytes(pattern("remf"))
    build(model, with_patterns(file), Control(save_once), until=STEP)
    file.write_bytes(pattern("remf"))
    trace = build(model, with_patterns(file), until=STEP)
    assert saved and "arith.remf" in trace.results[-1].after.read_text()


@pytest.mark.parametrize(
    "flag",
    [
        f"--iree-preprocessing-pdl-spec-filename={FILE}",
        f"--iree-parameter-import=scope={FILE}",
        f"--iree-link-bitcode=other.bc,x86_64={FILE}",
        f"--iree-codegen-transform-dialect-library={FILE}@entry",
        f"--iree-hal-substitute-executable-source=kernel={FILE}",
        "--iree-hal-substitute-executable-sources-from=d",
        f'--iree-preprocessing-pass-pipeline=builtin.module({PDL_PASS}{{patterns-file="{FILE}"}})',
    ],
)
def test_a_file_that_a_flag_names(flag, model, file):
    assert is_followed(model, file, [flag]) == (True, True)


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("iree-io-import-parameters", "paths", f"{{a.irpa,scope={FILE}}}"),
        ("transform-preload-library", "transform-library-paths", "d"),
        ("iree-util-link-modules", "link-module", FILE),
    ],
)
def test_a_file_that_a_pass_in_a_loop_names(name, option, value, model, file):
    loop = Step("p/loop", "loop", body=(Step("p/loop/x", name, ((option, value),)),))
    assert is_followed(model, file, step=loop) == (True, True)


def test_a_file_that_a_script_names(model, file):
    flags = script_flags(Recipe(transform_script=OBJECT))
    assert is_followed(model, file, flags) == (True, True)


@pytest.mark.parametrize("bytecode", [False, True])
def test_an_object_that_a_model_names(bytecode, file, tmp_path, monkeypatch):
    source = write_sum(tmp_path)
    source.write_text(f"module attributes {{my.object = {OBJECT}}} {{ {source.read_text()} }}")
    if bytecode:
        tool("iree-opt", source, "--emit-bytecode", "-o", source := tmp_path / "sum.mlirbc")
    monkeypatch.chdir(file.parent)
    flags = [f"--iree-hal-executable-object-search-path={tmp_path}"]
    assert is_followed(open_model(source), file, flags) == (True, True)


@pytest.mark.parametrize(
    ("flags", "step"),
    [
        (["--iree-hal-dump-executable-files-to=d", "--iree-hal-target-device=d"], None),
        ([f"--iree-parameter-export=scope={FILE}"], None),
        ([f"--mlir-pass-pipeline-crash-reproducer={FILE}"], None),
        ([], Step("p/x", "iree-util-dump-module", (("path", FILE),))),
        ([], Step("p/x", PDL_PASS, (("patterns-file", FILE),), enabled=False)),
    ],
)
def test_a_file_that_is_not_read_does_not_count(flags, step, model, file):
    assert is_followed(model, file, flags, step) == (False, False)


def test_a_dump_that_has_gone_is_written_again(model, tmp_path):
    dump = tmp_path / "dump.mlir"
    options = (("path", str(dump)),)
    edit = Edit("added/dump", "iree-util-dump-module", after="stream/symbol-dce", options=options)
    recipe = Recipe(edits=(edit,))
    build(model, recipe)
    events, text = [], dump.read_text()
    build(model, recipe, Control(events.append))
    assert not any(isinstance(event, StepStarted) for event in events)
    dump.unlink()
    build(model, recipe)
    assert dump.read_text() == text


def test_external_weights_that_keep_their_size_and_time(tmp_path):
    write_with_external_weights(tmp_path, 600)
    model = open_model(tmp_path / "m.onnx")
    overwrite_unseen(tmp_path / "w.bin", floats(600, seed=2).tobytes())
    with pytest.raises(InputError, match="has changed since it was opened"):
        build(model, Recipe())
    assert open_model(model.path).digest != model.digest
