"""Logs that real compilers have written, as they come and as users really save them."""

import json
import re

import pytest

from passbench.engine import InputError
from passbench.engine.ir.text import read_ir
from passbench.engine.logs.comparing import counterparts
from passbench.engine.logs.reading import is_trace, steps_in
from passbench.engine.trace.results import State
from tests.models.mlir_texts import (
    AFTER,
    BEFORE,
    FUNCTIONS,
    ILLEGAL,
    ONE_THREAD,
    PASSES,
    VERIFYING,
    log_of,
)
from tests.reference import CPU, MLP, TWO_FUNCTIONS, tool

CHANGES = [
    ("canonicalize", "func.func @first", -2),
    ("cse", "func.func @second", -1),
    ("symbol-dce", "", -2),
]


def changes(path):
    """Of the steps that have IR on both sides."""
    steps = (step for step in steps_in(path) if step.state is State.CHANGED and step.before)
    return [(step.name, step.scope, step.op_change) for step in steps]


def contents(path):
    return [(step.state, step.scope, read_ir(step.after)) for step in steps_in(path)]


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return log_of(tmp_path_factory.mktemp("log"), AFTER)


@pytest.mark.parametrize("compiler", ["iree-opt", "torch-mlir-opt"])
@pytest.mark.parametrize("flags", [(AFTER,), (BEFORE, AFTER), (AFTER, "--mlir-print-op-generic")])
def test_each_change_goes_to_its_pass_and_function(compiler, flags, tmp_path):
    assert changes(log_of(tmp_path, *flags, by=compiler)) == CHANGES


def test_a_log_from_before_each_pass_lacks_only_the_last_result(tmp_path):
    path = log_of(tmp_path, BEFORE)
    assert changes(path) == CHANGES[:2]
    assert "does not show what this pass gave" in list(steps_in(path))[-1].diagnostics[0].message


def test_a_tree_of_files_is_read_in_the_order_of_its_passes(tmp_path):
    log_of(tmp_path, AFTER, f"--mlir-print-ir-tree-dir={tmp_path / 'tree'}")
    assert is_trace(tmp_path / "tree") and changes(tmp_path / "tree") == CHANGES


def test_a_function_is_cut_out_of_the_module_and_pasted_back(log):
    first, second, whole = (s for s in steps_in(log) if s.state is State.CHANGED and s.before)
    assert read_ir(first.before).startswith(b"func.func @first") and b"addi" in read_ir(
        first.before
    )
    assert read_ir(second.before).count(b"arith.remf") == 2
    module = read_ir(whole.before)
    assert (module.count(b"addi"), module.count(b"arith.remf"), module.count(b"@unused")) == (
        0,
        1,
        1,
    )
    assert whole.ops == {"builtin": 1, "func": 4, "arith": 2}


@pytest.mark.claims
def test_what_is_put_together_is_what_the_compiler_dumps_before_the_pass(tmp_path):
    """On IREE's whole pipeline, with its kernels in modules of their own."""
    steps = []
    for flags in ((AFTER,), (BEFORE, AFTER)):
        done = tool("iree-compile", TWO_FUNCTIONS, *CPU, ONE_THREAD, *flags, "-o", tmp_path / "m")
        (path := tmp_path / f"{len(flags)}.log").write_text(done.stderr)
        steps.append(list(steps_in(path)))
    pairs = list(zip(*steps, strict=True))
    assert len(pairs) > 500 and not any(step.diagnostics for step in steps[0])
    known = [(ours, true) for ours, true in pairs if ours.before]
    # A pass that runs others makes changes that no dump shows. The next pass then gets them.
    others = [true.state for ours, true in known if ours.state != true.state]
    assert len(known) == len(pairs) - 1 and len(others) < 0.02 * len(pairs)
    assert State.CHANGED not in others


@pytest.mark.parametrize(
    "header",
    [
        r"// *** IR Dump After \1 *** ",
        r"*** IR Dump After mlir::\1 ***",
        r"// -----// IR Dump After \1 //----- //",
        r"// -----// IR Dump After \1 (\2) //----- //",
        r"// -----// IR Dump After \1 (\2) ('func.func' operation: @f) //----- //",
    ],
)
def test_headers_of_other_releases(header, log, tmp_path):
    text, count = re.subn(r"// -----// IR Dump After (\w+): ([\w-]+).*", header, log.read_text())
    (old := tmp_path / "old.txt").write_text(text)
    assert count == 8 and is_trace(old) and contents(old) == contents(log)
    assert list(steps_in(old))[-1].name in ("symbol-dce", "SymbolDCEPass")


def test_a_log_as_windows_saves_it(log, tmp_path):
    saved = tmp_path / "my dumps é.LOG"
    saved.write_bytes(b"\xef\xbb\xbf" + log.read_bytes().replace(b"\n", b"\r\n"))
    assert is_trace(saved) and contents(saved) == contents(log)


def test_other_output_goes_to_the_pass_that_printed_it(log, tmp_path):
    noise = (
        "[3/9] Building\nx.mlir:3:1: \x1b[35mwarning: \x1b[0mslow op\n// -----// IR Dump After Sym"
    )
    (noisy := tmp_path / "n.log").write_text(
        "$ make\n" + log.read_text().replace("// -----// IR Dump After Sym", noise)
    )
    assert contents(noisy) == contents(log)
    (said,) = list(steps_in(noisy))[-1].diagnostics
    assert (said.severity, said.message, said.location) == ("warning", "slow op", "x.mlir:3:1")


def test_a_log_that_is_cut_off_anywhere_keeps_its_earlier_steps(log, tmp_path):
    whole, data = contents(log), log.read_bytes()
    for end in range(0, len(data), 7):
        (cut := tmp_path / f"{end}.log").write_bytes(data[:end])
        assert (found := contents(cut)[:-1]) == whole[: len(found)]
    cut.write_bytes(data[: data.rindex(b"arith.mulf")])
    assert "in the middle of this dump" in list(steps_in(cut))[-1].diagnostics[0].message


@pytest.mark.parametrize("flags", [(AFTER,), (BEFORE,), (BEFORE, AFTER)])
def test_a_failed_pass_has_its_error(flags, tmp_path):
    *_, last = steps_in(log_of(tmp_path, *flags, passes=VERIFYING, text=ILLEGAL, status=1))
    assert (last.name, last.state) == ("iree-verify-input-legality", State.FAILED)
    assert "illegal" in last.error


def test_weights_stay_in_the_file(tmp_path):
    data = "".join(f"{n:08X}" for n in range(50_000))
    text = f"""func.func @f() -> tensor<50000xi32> {{
      %0 = arith.constant dense<"0x{data}"> : tensor<50000xi32>
      return %0 : tensor<50000xi32>
    }}"""
    (step,) = steps_in(log_of(tmp_path, AFTER, passes="builtin.module(cse)", text=text))
    assert len(shown := read_ir(step.after)) < 3000 and b": tensor<50000xi32>\n    return" in shown


def test_an_attribute_that_spans_lines_does_not_end_the_dump(tmp_path):
    (path := tmp_path / "a.log").write_text(
        "// -----// IR Dump After CSE (cse) //----- //\n"
        "module {\n  util.global @w = #util.composite<8xi8, [\n    dense<1> : tensor<2xi32>,\n]>\n"
        "  util.global @v : i32\n}\n"
    )
    (step,) = steps_in(path)
    assert not step.diagnostics and step.ops == {"builtin": 1, "util": 2}


def test_a_function_that_comes_back_is_a_new_one(tmp_path):
    helper = "  func.func private @helper() {\n    return\n  }\n"
    modules = [
        f"module {{\n{extra}  func.func @f() {{\n    return\n  }}\n}}" for extra in (helper, "")
    ]
    (path := tmp_path / "a.log").write_text(
        "".join(f"// *** IR Dump After P ***\n{module}\n\n" for module in 2 * modules)
    )
    assert [step.op_change for step in steps_in(path)] == [0, -2, 2, -2]


def test_a_log_that_has_changed_is_not_shown_as_it_was(log, tmp_path):
    (copy := tmp_path / "a.log").write_text(log.read_text())
    *_, last = steps_in(copy)
    copy.write_text(log.read_text().replace("mulf", "divf"))
    with pytest.raises(InputError, match=r"a\.log has changed"):
        read_ir(last.after)


def test_models_and_one_saved_dump_are_no_logs(log, tmp_path):
    (one := tmp_path / "one.mlir").write_text(
        f"// -----// IR Dump After CSE //----- //\n{FUNCTIONS}"
    )
    (many := tmp_path / "many.mlir").write_text(log.read_text())
    assert is_trace(many) and not any(map(is_trace, (one, MLP, TWO_FUNCTIONS, tmp_path / "gone")))


def test_an_added_pass_does_not_shift_the_comparison(log, tmp_path):
    passes = PASSES.replace("canonicalize,cse", "loop-invariant-code-motion,canonicalize")
    ours, theirs = list(steps_in(log)), list(steps_in(log_of(tmp_path, AFTER, passes=passes)))
    pairs = counterparts(ours, theirs)
    assert {step.name for step in ours if step.step not in pairs} == {"cse"}
    differing = [s.name for s in ours if s.step in pairs and pairs[s.step].digest != s.digest]
    assert differing == ["symbol-dce"]


def test_the_command_turns_a_log_into_a_trace_folder(log, tmp_path):
    done = tool("passbench", "trace", log, "-o", tmp_path / "out")
    assert "4 of 8 steps changed" in done.stdout and changes(tmp_path / "out") == CHANGES
    again = tool("passbench", "trace", tmp_path / "out", "-o", tmp_path / "out", status=2)
    assert "Choose another" in again.stderr


def test_a_trace_folder_names_no_file_outside_itself(log, tmp_path):
    tool("passbench", "trace", log, "-o", tmp_path)
    index = json.loads((tmp_path / "trace.json").read_text())
    index["steps"][0]["file"] = "../secret.mlir"
    (tmp_path / "trace.json").write_text(json.dumps(index))
    with pytest.raises(InputError, match="no file of a trace"):
        list(steps_in(tmp_path))
