import pytest

from passbench.engine import (
    Control,
    InputError,
    Recipe,
    UntrustedError,
    build,
    load_recipe,
    open_model,
    plan,
    save_recipe,
)
from passbench.engine.pipeline import harmless
from passbench.engine.pipeline.flags import flags_of
from passbench.engine.pipeline.hazards import hazards_in
from passbench.engine.pipeline.recipe import Edit
from passbench.engine.planner.catalog import flag_catalog, pass_catalog
from passbench.engine.planner.pass_info import OTHER_PASSES
from passbench.engine.targets.cpu import CPU
from passbench.engine.targets.registry import TARGETS
from passbench.engine.targets.stack import USUAL_STACK
from passbench.engine.tuning.changes import changes
from passbench.resources import SAMPLES

PIPELINE = "--iree-preprocessing-pass-pipeline="


def flagged(*flags):
    return Recipe(flags=flags)


def added(name, **options):
    options = tuple((key.replace("_", "-"), value) for key, value in options.items())
    return Recipe(edits=(Edit("added/x", insert=name, after="abi/cse", options=options),))


@pytest.mark.parametrize(
    "recipe",
    [
        flagged("--iree-flag-of-a-later-release=x"),
        flagged("--mlir-enable-debugger-hook"),
        flagged("--iree-llvmcpu-target-triple=x86_64;true"),
        flagged('--iree-hal-target-device=#hal.device.target<"local">'),
        flagged(f"{PIPELINE}builtin.module(cse, pass-of-a-later-release)"),
        flagged(f"{PIPELINE}inline{{default-pipeline=iree-util-dump-module}}"),
        flagged(f"{PIPELINE}canonicalize{{top-down='a' x=y}}"),
        added("pass-of-a-later-release"),
        added("iree-codegen-debug-patch-func-ops"),
        added("cse),iree-util-dump-module,any(cse"),
        added("cse", option_of_a_later_release="1"),
        added("canonicalize", top_down="{true} spec=x {y}"),
        added("iree-util-fixed-point-iterator", pipeline="{cse} spec=x {cse}"),
        added("iree-preprocessing-transform-interpreter"),
        Recipe(arch="host $(true)"),
        Recipe(transform_script=r'"transform.apply_\72egistered_pass"()'),
        Recipe(tuning_spec='#iree_codegen.pass_pipeline<"cse">'),
    ],
)
def test_what_is_not_known_to_be_harmless_needs_trust(recipe):
    assert list(hazards_in(recipe))


@pytest.mark.parametrize(
    "recipe",
    [
        flagged(f"{CPU.stack_flag}={USUAL_STACK}", "--iree-llvmcpu-target-cpu-features=+avx2,-fma"),
        flagged("--iree-input-demote-i64-to-i32", "--iree-input-demote-f32-to-f16=true"),
        flagged("--iree-vulkan-target=rdna3", "--iree-cuda-target=sm_80"),
        flagged("--iree-rocm-target=gfx942", "--iree-metal-compile-to-metallib=false"),
        flagged("--iree-hal-target-device=second=hip[1]", "--iree-flow-export-benchmark-funcs"),
        flagged(f"{PIPELINE}builtin.module(iree-preprocessing-transpose-convolution-pipeline)"),
        flagged(f"{PIPELINE}util.func(cse, iree-preprocessing-pad-linalg-ops{{pad-size=16}})"),
        added("linalg-block-pack-matmul", block_factors="{8,8,8}"),
        added("inline", default_pipeline="canonicalize{top-down=false max-iterations=2},cse"),
        added("iree-util-import-resources"),
        *(added(name) for name in OTHER_PASSES),
        *(flagged(*flags_of(Recipe(name, strict_symbolic_shapes=False))) for name in TARGETS),
    ],
)
def test_ordinary_choices_need_none(recipe):
    assert not list(hazards_in(recipe))


@pytest.mark.parametrize("route", ["torch", "hybrid"])
def test_each_step_may_be_edited_and_tuned_without_trust(route):
    recipe = Recipe(route=route)
    planned = plan(open_model(SAMPLES / "cnn.onnx"), recipe)
    steps = [step for step in planned.pipeline.walk() if not step.locked]
    # An option that is empty may be one for a path, which a user has not chosen.
    edits = [Edit(step.id, options=tuple(o for o in step.options if o[1])) for step in steps]
    tuned = [change.recipe for change in changes(planned, recipe, (), convolutions=True)]
    assert len(edits) > 100 and len(tuned) > 10
    assert not [hazard for each in (Recipe(edits=edits), *tuned) for hazard in hazards_in(each)]


@pytest.mark.parametrize(
    "recipe",
    [
        added("canonicalise"),
        Recipe(passes="builtin.module(func.func(cse,canonicalise))"),
        flagged(f"{PIPELINE}builtin.module(canonicalise{{top-down=false}})"),
    ],
)
def test_a_misspelt_pass_is_unknown_and_not_dangerous(recipe, tmp_path):
    save_recipe(recipe, file := tmp_path / "typo.toml")
    with pytest.raises(InputError) as raised:
        load_recipe(file)
    message = "typo.toml has an unknown pass, canonicalise. Did you mean canonicalize?"
    assert str(raised.value) == message and not isinstance(raised.value, UntrustedError)


def test_a_build_names_the_nearest_pass():
    trace = build(open_model(SAMPLES / "two_functions.mlir"), Recipe(passes="canonicalise"))
    assert trace.failure.error.endswith("Did you mean canonicalize?")


@pytest.mark.parametrize("name", ["iree-util-dump-module", "refback-munge-memref-copy"])
def test_a_real_pass_that_is_not_listed_still_needs_trust(name, tmp_path):
    save_recipe(added(name), file := tmp_path / "real.toml")
    with pytest.raises(UntrustedError, match=name):
        load_recipe(file)


def test_the_lists_agree_with_the_compiler():
    flags = {f"--{flag.name}" for flag in flag_catalog(Control())}
    assert {flag for flag in harmless.FLAGS if flag.startswith("--iree-")} <= flags
    for info in pass_catalog().values():
        for option in (each for each in info.options if each.name in harmless.OPTIONS):
            words = set(option.description.lower().split())
            assert option.kind != "string" or not words & {"file", "path", "directory"}, option
