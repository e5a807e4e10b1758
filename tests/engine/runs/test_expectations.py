"""`check.expect_*` ops, as in IREE's end-to-end tests."""

import pytest

from passbench.engine import Control, ModelError, Recipe, build, check, open_model, run
from tests.models.reaching_ir import expecting
from tests.reference import tool

_KINDS = {
    "true": ("1 : i32", "0 : i32", "check.expect_true(%x) : i32"),
    "false": ("0 : i32", "7 : i32", "check.expect_false(%x) : i32"),
    "all_true": (
        "dense<[1, 2]> : tensor<2xi32>",
        "dense<[1, 0]> : tensor<2xi32>",
        "check.expect_all_true(%x) : tensor<2xi32>",
    ),
    "long": (
        "dense<3> : tensor<4x5xi32>",
        "dense<4> : tensor<4x5xi32>",
        "check.expect_eq_const(%x, dense<3> : tensor<4x5xi32>) : tensor<4x5xi32>",
    ),
    "nibbles": (
        "dense<[1, 2]> : tensor<2xi4>",
        "dense<[1, 3]> : tensor<2xi4>",
        "check.expect_eq_const(%x, dense<[1, 2]> : tensor<2xi4>) : tensor<2xi4>",
    ),
    "tolerance": (
        "dense<1.25> : tensor<bf16>",
        "dense<1.75> : tensor<bf16>",
        "check.expect_almost_eq_const(%x, dense<1.0> : tensor<bf16>, atol 0.5) : tensor<bf16>",
    ),
    "nan": (
        "dense<1.0> : tensor<f32>",
        "dense<0x7FC00000> : tensor<f32>",
        "check.expect_almost_eq_const(%x, dense<1.0> : tensor<f32>) : tensor<f32>",
    ),
}
_THROUGH_A_CALL = "func.func @bad_caller() { call @bad_true() : () -> () \n return }\n"


def function(name, value, expectation):
    return (
        f"func.func @{name}() {{\n%x = util.unfoldable_constant {value}\n{expectation}\nreturn }}\n"
    )


def test_each_kind_in_each_function_is_judged(tmp_path):
    text = "".join(
        function(f"good_{kind}", good, expectation) + function(f"bad_{kind}", bad, expectation)
        for kind, (good, bad, expectation) in _KINDS.items()
    )
    (file := tmp_path / "kinds.mlir").write_text(text + _THROUGH_A_CALL)
    trace = build(open_model(file), Recipe())
    result = check(trace)
    failing = [line.split()[0] for line in str(result).splitlines()[1:]]
    assert not result.matches and failing == [*(f"bad_{kind}" for kind in _KINDS), "bad_caller"]
    assert "20 of 20 elements differ. At [0, 0]: got 4, expected 3" in str(result)
    with pytest.raises(ModelError, match="8 of 15 functions fail"):
        run(trace)

    notes = []
    assert run(trace, None, Control(notes.append), entry="good_long") == {}
    assert notes[-1].text == "The expectation in good_long holds."
    assert check(trace, entry="good_nan").matches


@pytest.mark.claims
@pytest.mark.parametrize("command", ["run", "check"])
def test_the_exit_status(command, tmp_path):
    def said(status, *lasts):
        text = "".join(expecting(f"test{n}", last) for n, last in enumerate(lasts))
        (file := tmp_path / "test.mlir").write_text(text)
        done = tool("passbench", command, file, status=status)
        return done.stdout + done.stderr

    assert "All 2 expectations in 2 functions hold." in said(0, 4, 4)
    assert "test1 fails expectation 1 (check.expect_almost_eq): got [2.0, 4.0]" in said(1, 4, 5)
