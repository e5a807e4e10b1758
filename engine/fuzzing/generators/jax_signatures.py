"""Guesses the arguments of a function of JAX from its signature and its docstring."""

import inspect
import re
from typing import Any

from passbench.engine.fuzzing.arguments import Arguments, is_named
from passbench.engine.fuzzing.draft import Draft, Value
from passbench.engine.fuzzing.generator import Rejected
from passbench.engine.fuzzing.generators.jax_functions import annotation_of, parameters_of
from passbench.engine.fuzzing.programs import SizeOf
from passbench.engine.model.values import precision_of

# They are about devices or speed, or make a promise that the operands may not keep.
_NEVER_GIVEN = (
    r"_\w+|diff_n|out|device|\w*sharding|precision|accuracy|implementation|optimize|is_stable|"
    r"stable|assume_\w+|unique_indices|indices_are_sorted|allow_negative_indices|overwrite_input"
)
# A traced array cannot be changed in place, nor can its values decide a shape.
_ALWAYS_GIVEN = r"inplace|size|length|total_repeat_length"
_INDICES = r"ind|indices|idxs?"
_SIZES = r"\w*(shape|sizes)"
_QUOTED = re.compile(r"""["'`](\w[\w-]*)["'`]""")
_NO_CHOICES = {"None", "True", "False", "promise_in_bounds", "PROMISE_IN_BOUNDS"}


class SignatureGuess:
    """One call of `function`, whose first tensor is `x`."""

    def __init__(self, draft: Draft, function: Any, x: Value) -> None:
        self._draft = draft
        self._function = function
        self._x = x
        self._guess = Arguments(draft, x)

    def call(self) -> tuple[list[Any], dict[str, Any]]:
        """Its positional arguments and its keywords."""
        first, *others = parameters_of(self._function)
        arguments = self._first(first)
        keywords = {}
        for each in others:
            if each.kind is each.VAR_KEYWORD or is_named(each.name, _NEVER_GIVEN):
                continue
            is_optional = each.default is not each.empty or each.kind is each.VAR_POSITIONAL
            if is_optional and not is_named(each.name, _ALWAYS_GIVEN) and self._draft.chance(0.55):
                continue
            may_be_named = is_optional and each.kind is each.POSITIONAL_OR_KEYWORD
            if may_be_named or each.kind is each.KEYWORD_ONLY:
                keywords[each.name] = self._argument(each)
            else:
                arguments.append(self._argument(each))
        return arguments, keywords

    def _first(self, parameter: inspect.Parameter) -> list[Any]:
        if parameter.kind is parameter.VAR_POSITIONAL:
            return [self._x, self._guess.tensor("other")][: self._draft.pick(1, 2, 2)]
        if re.search(r"(Sequence|list)\[", annotation_of(parameter)):
            return [self._guess.neighbours()]
        return [self._x]

    def _argument(self, parameter: inspect.Parameter) -> Any:
        name, annotation = parameter.name, annotation_of(parameter)
        if is_named(name, r"\w*dtype|preferred_element_type"):
            return self._dtype(parameter)
        if name == "inplace":
            return False
        if not annotation or annotation.startswith("Any"):
            annotation = _likely_annotation(parameter)
        kinds = {
            r"\bArray(Like)?\b": self._array,
            r"Sequence\[(int|DimSize)\]|tuple\[int|Shape|Axis\b": self._integers,
            r"(?<!\[)\b(int|DimSize|Axis)\b(?!\]|,)": self._guess.integer,
            r"^(<class ')?bool\b": lambda name: self._draft.chance(0.5),
            r"^(<class ')?(float|StaticScalar)\b": self._guess.real,
            r"^str\b|\| str\b": self._word,
        }
        fitting = [make for pattern, make in kinds.items() if re.search(pattern, annotation)]
        if not fitting:
            raise Rejected
        return self._draft.pick(*fitting)(name)

    def _array(self, name: str) -> Any:
        """A tensor, or a number in its place."""
        if is_named(name, _INDICES):
            return self._guess.tensor("indices", "int32")
        if name == "where":
            return self._guess.tensor("mask")
        if is_named(name, r"\w*index|k|n|shift|repeats"):
            number = self._guess.integer(name)
            return self._draft.pick(number, self._draft.tensor((), "int32"))
        if self._draft.chance(0.8 if is_named(name, r"\w+_value|initial|q|[ar]tol") else 0.15):
            is_float = precision_of(self._x.dtype)
            return self._guess.real(name) if is_float else self._draft.pick(1, 2, 3)
        # To the frameworks that Arguments knows, these names mean a bias or a layer's weights.
        return self._guess.tensor("other" if name in ("b", "c", "w", "weights") else name)

    def _integers(self, name: str) -> tuple[Any, ...]:
        if is_named(name, _SIZES) and self._draft.chance(0.3):
            own = (SizeOf(self._x.name, axis) for axis in range(self._x.rank))
            return (*self._draft.pick((), (3,)), *own)
        if is_named(name, r"dimensions|permutation") and self._draft.chance(0.3):
            return tuple(self._guess.integers("perm"))
        return tuple(self._guess.integers(name))

    def _word(self, name: str) -> str:
        """One that the docstring quotes where it describes the parameter."""
        text = inspect.getdoc(self._function) or ""
        described = re.search(rf"^( +){name}\b[^:\n]*:(.*?)(?=^\1\w|^\S)", text, re.M | re.S)
        words: list[str] = sorted(
            {*_QUOTED.findall(described[2] if described else "")} - _NO_CHOICES
        )
        if not words:
            raise Rejected
        return self._draft.pick(*words)

    def _dtype(self, parameter: inspect.Parameter) -> str:
        """An op that makes integers of floats on its way could meet some that do not fit."""
        is_float = bool(precision_of(self._x.dtype))
        if parameter.name == "preferred_element_type":
            return self._draft.pick(self._x.dtype, "float32" if is_float else "int32")
        dtype = self._guess.dtype()
        is_conversion = parameter.default is parameter.empty
        if is_float and not is_conversion and not precision_of(dtype):
            raise Rejected
        return dtype


def _likely_annotation(parameter: inspect.Parameter) -> str:
    if isinstance(parameter.default, bool | int | str):
        return type(parameter.default).__name__
    if is_named(parameter.name, r"axis|size"):
        return "int"
    return "Shape" if is_named(parameter.name, _SIZES) else "Array"
