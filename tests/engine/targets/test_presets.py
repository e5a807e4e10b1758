"""The toolbar's presets, their names, and the architectures that are refused."""

import re
import struct
import subprocess

import pytest

from passbench.engine import InputError, Recipe, build, load_recipe, open_model, plan
from passbench.engine.pipeline.flags import flags_of
from passbench.engine.targets.presets import presets
from passbench.engine.targets.registry import TARGETS
from tests.reference import MLP, TWO_FUNCTIONS, program, tool
from tests.test_docs import ROOT

ELSEWHERE = [preset for group in presets(()) for preset in group if preset.arch]
EVERY = [preset for present in ((), TARGETS) for group in presets(present) for preset in group]
AARCH64 = 183


@pytest.fixture(scope="module")
def model():
    return open_model(TWO_FUNCTIONS)


@pytest.mark.claims
@pytest.mark.parametrize("preset", ELSEWHERE, ids=lambda preset: preset.title)
def test_each_preset_compiles_without_a_complaint(preset):
    trace = build(open_model(MLP), Recipe(target=preset.target, arch=preset.name))
    assert trace.compiled_module() and not any(result.diagnostics for result in trace.results)


def test_each_name_gives_the_recipe_of_its_row_in_the_toolbar(tmp_path):
    page = (ROOT / "docs/speed.md").read_text()
    file = tmp_path / "pipeline.toml"
    for preset in EVERY:
        chosen = Recipe(preset.target, preset.arch)
        assert Recipe(preset.target, preset.name.upper()) == chosen
        assert chosen.arch == preset.arch
        file.write_text(f'format = "passbench-pipeline"\nversion = 2\narch = "{preset.name}"')
        assert load_recipe(file) == chosen
        row = f"| `{preset.name}` | {preset.title} | `{preset.target}` | `{preset.arch}` |"
        assert row in page or not preset.arch


@pytest.mark.parametrize(
    ("name", "code"), [("raspberry-pi-5", b"cortex-a76"), ("nvidia-rtx-30", b".target sm_86")]
)
def test_a_name_is_enough_on_the_command_line(name, code, tmp_path):
    tool("passbench", "compile", TWO_FUNCTIONS, "--arch", name, "-o", tmp_path / "m.vmfb")
    assert code in (tmp_path / "m.vmfb").read_bytes()


def test_a_preset_insists_on_its_target(model):
    with pytest.raises(InputError, match=r"nvidia-h100 goes with the target cuda, and .* is cpu"):
        plan(model, Recipe(arch="nvidia-h100"))
    done = tool("passbench", "passes", MLP, "--target", "vulkan", "--arch", "android", status=2)
    assert "goes with the target cpu" in done.stderr and "android-gpu" in done.stderr


@pytest.mark.parametrize(
    ("reason", "names"),
    [
        ("a microcontroller", "cortex-m7 Cortex-M55 cortex-m0plus esp32-s3 rp2040 sifive-e31"),
        ("a microcontroller", "thumbv7em armv8.1-m.main stm32h7 raspberry-pi-pico"),
        ("a 32-bit CPU", "cortex-a7 cortex-a9 cortex-a32 cortex-r5 armv7l armhf arm1176jzf-s"),
        ("a 32-bit CPU", "i686 x86 pentium4 riscv32 rv32imac raspberry-pi-zero"),
    ],
)
def test_a_small_cpu_is_refused_by_its_name(reason, names):
    for name in names.split():
        with pytest.raises(InputError, match=f"Cannot compile for {name}: it is {reason}"):
            flags_of(Recipe(arch=name))


def test_no_cpu_that_the_compiler_knows_in_64_bits_is_refused_by_its_name(tmp_path):
    (tmp_path / "empty.mlir").write_text("module {}")
    for family in TARGETS["cpu"].families:
        flags = (*TARGETS["cpu"].flags, *family, "--iree-llvmcpu-target-cpu=which")
        command = [program("iree-compile"), tmp_path / "empty.mlir", *flags]
        said = subprocess.run(command, capture_output=True, text=True).stderr
        for name in re.findall("accepted CPUs: (.*)", said)[0].split(", "):
            assert f"--iree-llvmcpu-target-cpu={name}" in flags_of(Recipe(arch=name))


@pytest.mark.parametrize(
    ("target", "name", "message"),
    [
        ("cpu", "raspberry-pi5", "Did you mean raspberry-pi-5.* aws-graviton-3"),
        ("cpu", "znver44", "Did you mean znver4"),
        ("cpu", "cortex-a67", "Did you mean .*cortex-a76"),
        ("cpu", "sm_70", "If it is a GPU, set its target too"),
        ("cpu", "sifive-s51", "no unit for floats"),
        ("cuda", "sm_35", "Unknown CUDA target 'sm_35'.* nvidia-t4"),
        ("hip", "amd-mi30", "Did you mean .*amd-mi300"),
    ],
)
def test_a_name_that_the_compiler_cannot_use_is_refused(target, name, message, model):
    with pytest.raises(InputError, match=message):
        plan(model, Recipe(target, name))


@pytest.mark.parametrize("name", ["cortex-m7", "cortex-a67"])
def test_the_command_line_refuses_before_it_reads_the_model(name, tmp_path):
    (tmp_path / "broken.onnx").write_text("no model")
    done = tool("passbench", "passes", tmp_path / "broken.onnx", "--arch", name, status=2)
    assert name in done.stderr and "broken" not in done.stderr


def test_a_cpu_is_found_in_its_own_family(model):
    module = build(model, Recipe(arch="grace")).compiled_module().read_bytes()
    assert struct.unpack_from("<H", module, module.index(b"\x7fELF") + 18) == (AARCH64,)


def test_a_triple_of_the_users_leaves_the_name_to_iree(model):
    triple = "--iree-llvmcpu-target-triple=armv7-unknown-linux-gnueabihf"
    flags = plan(model, Recipe(arch="cortex-a7", flags=(triple,))).pipeline.flags
    assert {triple, "--iree-llvmcpu-target-cpu=cortex-a7"} <= set(flags)
