"""A complex array as two real ones."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic

from passbench.engine.formulas.arrays import A, Elementwise


@dataclass(frozen=True)
class Complex(Generic[A]):
    real: A
    imag: A

    def __iter__(self) -> Iterator[A]:
        return iter((self.real, self.imag))

    def __add__(self, other: "Complex[A]") -> "Complex[A]":
        return Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "Complex[A]") -> "Complex[A]":
        return Complex(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: "Complex[A]") -> "Complex[A]":
        return self.product(other, operator.mul)

    def product(self, other: "Complex[A]", multiply: Callable[[A, A], A]) -> "Complex[A]":
        """From four real ones, such as matrix products or convolutions."""
        real = multiply(self.real, other.real) - multiply(self.imag, other.imag)
        imag = multiply(self.real, other.imag) + multiply(self.imag, other.real)
        return Complex(real, imag)

    def map(self, function: Callable[[A], A]) -> "Complex[A]":
        return Complex(function(self.real), function(self.imag))

    def scaled(self, factor: A | float) -> "Complex[A]":
        return Complex(self.real * factor, self.imag * factor)

    def conj(self) -> "Complex[A]":
        return Complex(self.real, -self.imag)

    def swapped(self) -> "Complex[A]":
        """Swapping the operand and the result turns sinh into sin, tanh into tan, and so on."""
        return Complex(self.imag, self.real)


def where(xp: Elementwise[A], condition: A, a: Complex[A], b: Complex[A]) -> Complex[A]:
    return Complex(xp.where(condition, a.real, b.real), xp.where(condition, a.imag, b.imag))


def equal(xp: Elementwise[A], a: Complex[A], b: Complex[A]) -> A:
    return xp.equal(a.real, b.real) & xp.equal(a.imag, b.imag)
