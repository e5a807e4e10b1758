"""The ONNX project's conformance cases for single ops, which the onnx wheel generates."""

import subprocess
import warnings
from dataclasses import dataclass

import numpy as np
import onnx

from tests.reference import program

RANDOM = ("bernoulli", "training_dropout")
VERDICTS = ("pass", "refused", "random", "rounding", "wrong")


@dataclass
class Case:
    name: str
    model: onnx.ModelProto
    inputs: dict
    outputs: list
    rtol: float
    atol: float

    @property
    def op(self):
        return self.model.graph.node[-1].op_type

    @property
    def is_random(self):
        return any(word in self.name for word in RANDOM) and "zero_ratio" not in self.name

    def verdict(self, folder):
        """One of VERDICTS, and why. Only a result within the case's own tolerances passes."""
        onnx.save(self.model, folder / "model.onnx")
        np.savez(folder / "in.npz", **self.inputs)
        arguments = ("run", "model.onnx", "--inputs", "in.npz", "-o", "out.npz", "--timeout", "120")
        command = [program("passbench"), *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            return "refused", done.stderr.strip()
        with np.load(folder / "out.npz") as file:
            actual = list(file.values())
        if not (mismatch := self.mismatch(actual)):
            return "pass", ""
        if self.is_random:
            return "random", mismatch
        return "wrong" if self.mismatch(actual, last_places=4) else "rounding", mismatch

    def mismatch(self, actual, last_places=0):
        """`last_places` allows that many units in the last place of the largest output too."""
        if len(actual) != len(self.outputs):
            return f"{len(actual)} outputs"
        for index, (got, want) in enumerate(zip(actual, self.outputs, strict=True)):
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
