"""Passes of the user's own: pasted, on the command line, or in a lit test's RUN line."""

import pytest

from passbench.engine import InputError
from passbench.engine.model.lit_cases import cases_in, only_case
from passbench.engine.pipeline.pass_lists import PassList, own_steps, parse_pass_list
from passbench.engine.pipeline.run_lines import pass_lists_in
from tests.models.mlir_texts import FUNCTIONS, PASSES
from tests.reference import tool

NESTED = "builtin.module(func.func(cse))"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (NESTED, PassList(NESTED)),
        (f' "{NESTED}"\r\n', PassList(NESTED)),
        (f"--pass-pipeline='{NESTED}'", PassList(NESTED)),
        (f"build/bin/mlir-opt in.mlir \\\r\n -p '{NESTED}' -o out.mlir", PassList(NESTED)),
        ("--canonicalize=top-down=false -cse", PassList("canonicalize{top-down=false},cse")),
        (
            "--iree-gpu-test-target=gfx942 --cse",
            PassList("cse", ("--iree-gpu-test-target=gfx942",)),
        ),
        ("", PassList("")),
    ],
)
def test_forms_that_people_paste(text, expected):
    assert parse_pass_list(text) == expected


@pytest.mark.parametrize("text", ["builtin.module(cse", "--pass-pipeline='cse", "cse; rm x"])
def test_what_is_no_list_of_passes(text):
    with pytest.raises(InputError):
        parse_pass_list(text)


def test_run_lines_give_only_what_an_opt_tool_takes():
    text = f"""\
// RUN: touch %t --now && iree-opt --split-input-file \\
// RUN:   --pass-pipeline="{NESTED}" %s | FileCheck %s --check-prefix=A
// RUN: mlir-opt %s -canonicalize | mlir-opt -cse > %t
// RUN: iree-compile %s --compile-to=flow
// RUN: iree-opt "unclosed
"""
    assert pass_lists_in(text) == [PassList(NESTED), PassList("canonicalize,cse")]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("torch-mlir-opt <%s -convert-torch-to-linalg | FileCheck %s", ["convert-torch-to-linalg"]),
        ("torch-mlir-opt -cse < %s -canonicalize| FileCheck %s -a", ["cse,canonicalize"]),
        ("not iree-opt %s 2>&1 >/dev/null -cse | FileCheck %s", ["cse"]),
        ("env A=1 iree-opt %s -cse > %t && iree-opt %t -inline -o - >>%t.log", ["cse,inline"]),
        ("iree-opt %s -cse | FileCheck %s; iree-opt <%s -inline &>%t", ["cse", "inline"]),
        (
            "iree-opt %s '-p=inline{default-pipeline=cse}' > %t-opt",
            ["inline{default-pipeline=cse}"],
        ),
    ],
)
def test_the_shell_forms_of_run_lines(line, expected):
    assert pass_lists_in(f"// RUN: {line}\n") == [PassList(each) for each in expected]


def test_a_run_line_names_files_beside_the_test(tmp_path):
    line = "// RUN: iree-opt --a=path=%p/b.mlir --iree-codegen-tuning-spec-path=%S/c.mlir %s"
    (passes,) = pass_lists_in(line, (folder := tmp_path / "my tests") / "test.mlir")
    assert own_steps(passes.passes)[0].options == (("path", f"{{{folder}/b.mlir}}"),)
    assert passes.flags == (f"--iree-codegen-tuning-spec-path={folder}/c.mlir",)


def test_a_case_keeps_its_line_numbers():
    text = "// RUN: x\n// -----\nfunc.func @a()\n// -----\n// CHECK: @x\nfunc.func private @b()\n"
    assert [(case.name, case.first_code_line) for case in cases_in(text)] == [("@a", 2), ("@b", 5)]
    assert only_case(text, 2, "t.mlir").split("\n").index("func.func private @b()") == 5
    with pytest.raises(InputError, match=r"t\.mlir has no case 3\. It has 2"):
        only_case(text, 3, "t.mlir")


@pytest.mark.parametrize(
    "passes",
    [f"--pass-pipeline={PASSES}", "--canonicalize --cse", "--pass-pipeline=builtin.module()"],
)
def test_the_ir_is_that_of_iree_opt(passes, tmp_path):
    (source := tmp_path / "in.mlir").write_text(FUNCTIONS)
    (test := tmp_path / "cases é.MLIR").write_bytes(
        f"\ufeffno.such_op\n// -----\n{FUNCTIONS}".replace("\n", "\r\n").encode()
    )
    options = ("--case", 2, f"--pass-pipeline={passes}", "-o", tmp_path / "out.mlir")
    tool("passbench", "compile", test, *options)
    expected = tool("iree-opt", source, *passes.split()).stdout
    assert tool("iree-opt", tmp_path / "out.mlir").stdout == expected
