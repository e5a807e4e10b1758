"""The ONNX project's conformance cases for single ops, which the onnx wheel generates."""

import warnings
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import onnx

from tests.models.batched_suite import FELL_BACK, judged_in_batches
from tests.models.graphs import NEWEST_OPSET, outputs_of

RANDOM = ("bernoulli", "training_dropout")
# A disputed case gives ONNX Runtime's result, which is not the expected one either.
VERDICTS = ("right", FELL_BACK, "refused", "crashed", "random", "rounding", "disputed", "wrong")
_CASES_IN_A_MODEL = 48


@dataclass
class Case:
    name: str
    model: onnx.ModelProto
    inputs: dict
    expected: list
    rtol: float
    atol: float

    @property
    def op(self):
        return self.model.graph.node[-1].op_type

    @property
    def is_random(self):
        return any(word in self.name for word in RANDOM) and "zero_ratio" not in self.name

    def mismatch(self, actual):
        """Why the outputs miss the case's own tolerances, after the verdict on that, or ""."""
        if not (reason := self._difference(actual, self.expected)):
            return ""
        if self.is_random:
            return f"random: {reason}"
        if not self._difference(actual, self.expected, last_places=4):
            return f"rounding: {reason}"
        if self._onnx_runtime_gives(actual):
            return f"disputed: {reason}"
        return f"wrong: {reason}"

    def _onnx_runtime_gives(self, actual):
        if self.model.opset_import[0].version > NEWEST_OPSET:
            return False
        try:
            theirs = [np.asarray(x) for x in outputs_of(self.model, self.inputs)]
        except Exception:  # It lacks the op.
            return False
        return not self._difference(actual, theirs, last_places=4)

    def _difference(self, actual, expected, last_places=0):
        """`last_places` allows that many units in the last place of the largest output too."""
        if len(actual) != len(expected):
            return f"{len(actual)} outputs"
        for index, (got, want) in enumerate(zip(actual, expected, strict=True)):
            if (got.dtype, got.shape) != (want.dtype, want.shape):
                return f"output {index} is {got.dtype}{got.shape}, not {want.dtype}{want.shape}"
            if want.dtype.kind == "f":
                largest = float(np.abs(want[np.isfinite(want)]).max(initial=0))
                slack = last_places * float(np.finfo(want.dtype).eps) * largest
                same = np.isclose(got, want, self.rtol, self.atol + slack, equal_nan=True)
            else:
                same = got == want
            if not same.all():
                return f"output {index} has {got[~same][:3]} for {want[~same][:3]}"
        return ""


def plain_cases():
    """Those whose inputs and outputs are all arrays of booleans, integers or NumPy's floats."""
    with warnings.catch_warnings(action="ignore"):
        from onnx.backend.test.case.node import collect_testcases

        found = collect_testcases()
    cases = []
    for case in found:
        inputs, outputs = case.data_sets[0]
        plain = all(
            isinstance(x, np.ndarray | np.generic) and x.dtype.kind in "biuf"
            for x in (*inputs, *outputs)
        )
        if plain and "_expanded" not in case.name:
            names = [value.name for value in case.model.graph.input]
            arrays = dict(zip(names, map(np.asarray, inputs), strict=False))
            expected = [np.asarray(x) for x in outputs]
            cases.append(Case(case.name, case.model, arrays, expected, case.rtol, case.atol))
    return sorted(cases, key=lambda case: case.name)


def verdicts_on(cases):
    """Yields each case's name, one of VERDICTS, and the reason."""
    by_opsets = defaultdict(list)
    for case in cases:
        by_opsets[str(case.model.opset_import)].append(case)
    for group in by_opsets.values():
        for name, verdict, reason in judged_in_batches(group, side_by_side, _CASES_IN_A_MODEL):
            yield name, *(reason.split(": ", 1) if verdict == "wrong" else (verdict, reason))


def side_by_side(cases, folder):
    """One model of cases that have the same opsets, and its inputs."""
    merged = onnx.ModelProto(ir_version=max(case.model.ir_version for case in cases))
    merged.opset_import.extend(cases[0].model.opset_import)
    for number, case in enumerate(cases):
        graph = case.model.graph
        prefix = f"case{number}/"
        # Or else ONNX leaves an initializer's old name in the subgraphs that use it.
        renamed = {each.name: prefix + each.name for each in graph.initializer}
        merged.graph.MergeFrom(onnx.compose.add_prefix_graph(graph, prefix, name_map=renamed))
    onnx.save(merged, path := folder / "model.onnx")
    return path, [x for case in cases for x in case.inputs.values()]
