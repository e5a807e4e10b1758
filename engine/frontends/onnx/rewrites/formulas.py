"""Sizes as polynomials in the sizes that are chosen at run time."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

# The names that are multiplied, in order, and their coefficient.
_Monomial = tuple[tuple[str, ...], int]


@dataclass(frozen=True)
class Formula:
    """It has one spelling, so two formulas for the same polynomial are equal."""

    monomials: tuple[_Monomial, ...]

    @staticmethod
    def of(size: int | str) -> "Formula":
        return _sum([((), size) if isinstance(size, int) else ((size,), 1)])

    @staticmethod
    def product(factors: Iterable["Formula"]) -> "Formula":
        result = Formula.of(1)
        for factor in factors:
            result *= factor
        return result

    @property
    def offset(self) -> int:
        """The part that depends on no name."""
        return dict(self.monomials).get((), 0)

    @property
    def number(self) -> int | None:
        return None if any(names for names, _ in self.monomials) else self.offset

    @property
    def never_negative(self) -> bool:
        return all(coefficient > 0 for _, coefficient in self.monomials)

    @property
    def never_one(self) -> bool:
        common = math.gcd(*(coefficient for _, coefficient in self.monomials))
        return common != 1 or (self.never_negative and self.offset > 1)

    @property
    def factors(self) -> frozenset["Formula"]:
        """Formulas that are all 1 exactly when this one is."""
        if len(self.monomials) == 1 and self.monomials[0][1] == 1:
            return frozenset(Formula.of(name) for name in self.monomials[0][0])
        return frozenset([self])

    def __add__(self, other: "Formula") -> "Formula":
        return _sum([*self.monomials, *other.monomials])

    def __neg__(self) -> "Formula":
        return _sum((names, -coefficient) for names, coefficient in self.monomials)

    def __sub__(self, other: "Formula") -> "Formula":
        return self + -other

    def __mul__(self, other: "Formula") -> "Formula":
        return _sum(
            (tuple(sorted(names + more)), coefficient * factor)
            for names, coefficient in self.monomials
            for more, factor in other.monomials
        )

    def __floordiv__(self, other: "Formula") -> "Formula":
        """A quotient that may leave a remainder gets a name, the same one each time."""
        if self == other:
            return Formula.of(1)
        if len(other.monomials) == 1:
            divisors, factor = other.monomials[0]
            quotient = _sum(
                (tuple(sorted((Counter(names) - Counter(divisors)).elements())), each // factor)
                for names, each in self.monomials
            )
            if quotient * other == self:
                return quotient
        # Spelled out, the name would double in length with each division of a quotient.
        return Formula.of(f"quotient {hash((repr(self), repr(other)))}")


def _sum(monomials: Iterable[_Monomial]) -> Formula:
    total: Counter[tuple[str, ...]] = Counter()
    for names, coefficient in monomials:
        total[names] += coefficient
    return Formula(tuple(sorted(each for each in total.items() if each[1])))
