"""Only a Target knows its target, and only a Frontend its format."""

import ast
import re

import pytest

from passbench.engine.frontends.registry import FORMATS
from passbench.engine.targets.registry import TARGETS
from tests.test_docs import ROOT

TARGET_WORDS = {
    word
    for target in TARGETS.values()
    for word in (target.name, target.backend, target.default_arch, *target.drivers)
    if word
}
BACKEND_FLAG = re.compile(r"--iree-(llvmcpu|llvmgpu|cuda|hip|rocm|vulkan|spirv|metal|hal-local)-")
# Folders and files in which such a word means something else, or belongs.
ABOUT_TARGETS = (
    "engine/targets/",
    # The frameworks have their own names for devices.
    "engine/frontends/stablehlo/",
    "engine/frontends/torch/",
    "engine/fuzzing/generators/",
    # It lists every flag of IREE's that needs no trust.
    "engine/pipeline/harmless.py",
)
OTHER_WORDS = {
    # Keys, in a manifest and in IREE's attribute.
    ("engine/checks/export_folder.py", "cpu"),
    ("engine/modules/reader.py", "cpu"),
    # The default of the public API.
    ("engine/pipeline/recipe.py", "cpu"),
    # It reads the user's flags, whatever the target.
    ("engine/pipeline/edits.py", "--iree-llvmcpu-link-static"),
}

# What tells a model's format or its front end, once it is compared with something.
OF_FORMAT = re.compile(
    r"(.*\.)?(model\.format|source\.format|contents\.dialect)|.*frontend.*\.graph"
)
ABOUT_FORMATS = "engine/frontends/"


@pytest.fixture(scope="module")
def nodes():
    files = (file for folder in ("app", "engine", "ui") for file in (ROOT / folder).rglob("*.py"))
    return [
        (file.relative_to(ROOT).as_posix(), node)
        for file in files
        for node in ast.walk(ast.parse(file.read_text("utf-8")))
        if isinstance(node, ast.Constant | ast.Compare)
    ]


def names_a_target(node):
    if not (isinstance(node, ast.Constant) and isinstance(node.value, str)):
        return False
    return node.value in TARGET_WORDS or bool(BACKEND_FLAG.match(node.value))


def asks_the_format(node):
    if not isinstance(node, ast.Compare):
        return False
    sides = [ast.unparse(side) for side in (node.left, *node.comparators)]
    if any(OF_FORMAT.fullmatch(side) for side in sides):
        return True
    has_a_name = any(repr(name) in side for name in FORMATS for side in sides)
    return has_a_name and any("format" in side for side in sides)


def test_no_other_code_names_a_target_its_backend_or_its_driver(nodes):
    found = {(file, node.value) for file, node in nodes if names_a_target(node)}
    assert ("engine/targets/cuda.py", "cuda") in found
    outside = {(file, word) for file, word in found if not file.startswith(ABOUT_TARGETS)}
    assert outside - OTHER_WORDS == set()


def test_no_other_code_asks_which_format_a_model_has(nodes):
    found = {(file, ast.unparse(node)) for file, node in nodes if asks_the_format(node)}
    assert any(file == "engine/frontends/registry.py" for file, _ in found)
    assert {(file, code) for file, code in found if not file.startswith(ABOUT_FORMATS)} == set()
