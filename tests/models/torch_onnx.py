"""PyTorch's `op_db` after `torch.onnx.export`. It is still held to PyTorch's own results."""

import functools
import logging
import warnings
from contextlib import suppress
from dataclasses import dataclass
from unittest import mock

import numpy as np
import onnx
import torch
from torch.onnx._internal.exporter._registration import ONNXRegistry

from tests.models import torch_cases, torch_ops
from tests.models.batched_suite import judged_in_batches, mismatch
from tests.models.graphs import outputs_of
from tests.models.node_cases import side_by_side

NOT_EXPORTED = "not exported"
RUNTIME_FAILS = "ONNX Runtime fails"
RUNTIME_DIFFERS = "ONNX Runtime differs"
APART = (NOT_EXPORTED, RUNTIME_FAILS, RUNTIME_DIFFERS)
_CASES_IN_A_MODEL = 24

# The exporter would parse its whole library again for each case, which takes longer than the rest.
_one_registry = staticmethod(functools.cache(ONNXRegistry.from_torchlib))


@dataclass
class Case:
    name: str
    model: onnx.ModelProto
    inputs: dict
    expected: list

    def mismatch(self, outputs):
        return mismatch(outputs, self.expected)


class LeftOut(Exception):
    """Its arguments are one of APART, and the reason."""


def verdicts_on(names):
    """Yields the name of each op that `torch.export` takes, its verdict and the reason."""
    kept = []
    for case in torch_cases.cases_of(torch_ops, names):
        try:
            kept.append(through_onnx(case))
        except LeftOut as error:
            yield case.name, *error.args
    yield from judged_in_batches(kept, side_by_side, _CASES_IN_A_MODEL)


def through_onnx(case):
    """With all of its samples, or else with the last one that ONNX Runtime gets right."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return _confirmed(case)
        except LeftOut:
            operator = torch_ops.operators()[case.name]
            for place in reversed(range(torch_ops.SAMPLES)):
                if sample := torch_ops.exported(operator, only=place):
                    with suppress(LeftOut):
                        return _confirmed(torch_cases.Case(case.name, sample))
            raise


def _confirmed(case):
    converted = _converted(case)
    try:
        theirs = outputs_of(converted.model, converted.inputs)
    except Exception as error:  # ONNX Runtime's errors have no base class of their own.
        raise LeftOut(RUNTIME_FAILS, str(error)) from error
    if reason := converted.mismatch([np.asarray(each) for each in theirs]):
        raise LeftOut(RUNTIME_DIFFERS, reason)
    return converted


def _converted(case):
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with mock.patch.object(ONNXRegistry, "from_torchlib", _one_registry):
            model = torch.onnx.export(case.exported.program, verbose=False).model_proto
    except torch.onnx.OnnxExporterError as error:
        raise LeftOut(NOT_EXPORTED, str(error.__cause__ or error).partition("\n")[0]) from error
    names = [value.name for value in model.graph.input]
    arrays = [_in_real_numbers(torch_cases.as_array(x)) for x in case.exported.inputs]
    expected = [_in_real_numbers(each) for each in case.expected]
    return Case(case.name, model, dict(zip(names, arrays, strict=True)), expected)


def _in_real_numbers(array):
    """The exporter gives a complex tensor a last axis of 2."""
    return np.stack([array.real, array.imag], -1) if array.dtype.kind == "c" else array
