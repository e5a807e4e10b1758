"""LLVM's instructions on integers, for many threads at once.

A value is an array of unsigned numbers. Its axes are the workgroups, their threads and a vector's
lanes. Where workgroups or threads all agree, their axis has the size 1.
"""

import operator
import re
from functools import reduce

import numpy as np

from tests.benchmarks.gpu_counts.llvm_text import NAME, Uncountable, split, type_in

_WORDS = {"true": 1, "false": 0, "zeroinitializer": 0, "poison": 0, "undef": 0}
_VECTOR = re.compile(r"<i\d+ .*>$")
_SPLAT = re.compile(r"splat \(i\d+ (\S+)\)$")


def _quotient(a, b):
    return (a - np.fmod(a, b)) // b


_UNSIGNED = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "udiv": operator.floordiv,
    "urem": operator.mod,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    "lshr": operator.rshift,
    "umin": np.minimum,
    "umax": np.maximum,
    "usub.sat": lambda a, b: a - np.minimum(a, b),
    "freeze": lambda a: a,
}
_SIGNED = {
    "sdiv": _quotient,
    "srem": np.fmod,
    "ashr": operator.rshift,
    "smin": np.minimum,
    "smax": np.maximum,
    "abs": lambda a, _: np.abs(a),
}
_INTRINSIC = re.compile(r"llvm\.(.*?)(?:\.(?:v\d+)?i\d+)+")
_PREDICATE = re.compile(r"\b([us]?)(eq|ne|[lg][te]) ")


def uniform(*lanes, bits=64):
    return np.array([[[each % (1 << bits) for each in lanes]]], np.uint64)


def reader(operand, type=None):
    """A function that gives the operand, from the values by name."""
    word = operand.split()[-1]
    if NAME.fullmatch(word):
        return operator.itemgetter(word)
    type = type or type_in(operand)
    if splat := _SPLAT.search(operand):
        words = [splat[1]] * type.lanes
    elif vector := _VECTOR.search(operand):
        words = [each.split()[-1] for each in split(vector[0])]
    else:
        words = [word] * type.lanes
    numbers = (_WORDS[each] if each in _WORDS else int(each) for each in words)
    constant = uniform(*numbers, bits=type.bits)
    return lambda _: constant


def evaluator(instruction):
    """A function that gives its result, from the values by name."""
    opcode = instruction.opcode
    if intrinsic := _INTRINSIC.fullmatch(opcode):
        opcode = intrinsic[1]
    if opcode in ("zext", "sext", "trunc", "bitcast"):
        return _conversion(opcode, *instruction.text.split(" to "))
    operands = instruction.operands
    # A binary op names its type once.
    is_binary = not instruction.is_call and opcode in (*_UNSIGNED, *_SIGNED, "icmp")
    readers = [reader(each, instruction.type if is_binary else None) for each in operands]
    function = _function_of(opcode, instruction)
    return lambda values: function(*(read(values) for read in readers))


def _function_of(opcode, instruction):
    bits = instruction.type.bits
    if opcode in _UNSIGNED:
        return lambda *values: _wrapped(_UNSIGNED[opcode](*values), bits)
    if opcode in _SIGNED:
        return lambda *values: _wrapped(_SIGNED[opcode](*(signed(x, bits) for x in values)), bits)
    if opcode.startswith("vector.reduce."):
        combine = _UNSIGNED[opcode.removeprefix("vector.reduce.")]
        return lambda a: _wrapped(reduce(combine, np.split(a, a.shape[2], 2)), bits)
    match opcode:
        case "icmp":
            return _comparison(*_PREDICATE.search(instruction.text).groups(), bits)
        case "select":
            return np.where
        case "stepvector":
            return lambda: uniform(*range(instruction.type.lanes))
        case "extractelement":
            return lambda vector, lane: (vector * _is_lane(vector, lane)).sum(2, keepdims=True)
        case "insertelement":
            return lambda vector, new, lane: np.where(_is_lane(vector, lane), new, vector)
        case "shufflevector":
            return lambda a, b, lanes: np.dstack(np.broadcast_arrays(a, b))[:, :, lanes.ravel()]
    raise Uncountable(f"It cannot evaluate {instruction.opcode} {instruction.text}")


def _comparison(sign, relation, bits):
    compare = getattr(operator, relation)
    if sign == "s":
        return lambda a, b: compare(signed(a, bits), signed(b, bits)).astype(np.uint64)
    return lambda a, b: compare(a, b).astype(np.uint64)


def _conversion(opcode, operand, target):
    read = reader(operand)
    before = type_in(operand)
    after = type_in(target)
    if opcode == "sext":
        return lambda values: _wrapped(signed(read(values), before.bits), after.bits)
    if opcode != "bitcast":
        return lambda values: _wrapped(read(values), after.bits)
    if after.lanes == 1:
        shifts = uniform(*range(0, after.bits, before.bits))
        return lambda values: (read(values) << shifts).sum(2, keepdims=True)
    if before.lanes == 1:
        shifts = uniform(*range(0, before.bits, after.bits))
        return lambda values: _wrapped(read(values) >> shifts, after.bits)
    raise Uncountable(f"It cannot evaluate bitcast {operand} to {target}")


def _is_lane(vector, lane):
    return np.arange(vector.shape[2], dtype=np.uint64) == lane


def signed(value, bits):
    return (value << (64 - bits)).view(np.int64) >> (64 - bits)


def _wrapped(value, bits):
    return value.view(np.uint64) & ((1 << bits) - 1)
