"""Linear dependence between forms, which gives exponents and summands a basis.

σ(z) and σ(−z) are different summands, but together they are 1. Whichever of the three comes
last is written in terms of the other two, so their sums over any range are related too.
"""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import TypeVar

from lrcheck.symbolic.normal.forms import ONE, ZERO, Form
from lrcheck.symbolic.normal.polynomials import Atom, Monomial, Poly

Key = TypeVar("Key", bound=Hashable)
Vector = dict[Monomial, Form]
Combination = dict[Form, Form]  # The coefficient of each element of the basis.


class Span:
    """A growing basis for forms in the `varying` atoms, with the other atoms as constants."""

    def __init__(self, varying: Callable[[Atom], bool]) -> None:
        self._varying = varying
        self._basis = [ONE]
        self._known: dict[Form, Combination] = {ONE: {ONE: ONE}}
        self._common: Counter[Poly] = Counter()
        self._echelon: list[tuple[Monomial, Vector, Combination]] = []

    def express(self, form: Form) -> Combination:
        """The form as a combination of the basis, which it may have to join."""
        combination: Combination = {}
        for term, coefficient in separate(form, self._varying):
            if term not in self._known:
                self._known[term] = self._place(term)
            combination = _plus(combination, self._known[term], coefficient)
        return combination

    def _place(self, term: Form) -> Combination:
        if term.bottom - self._common:
            self._common |= term.bottom
            self._echelon = []
            for element in self._basis:
                self._eliminate(element)
        # Without denominators the terms are distinct monomials, which are independent.
        if self._common and (combination := self._eliminate(term)) is not None:
            return combination
        self._basis.append(term)
        return {term: ONE}

    def _eliminate(self, term: Form) -> Combination | None:
        """The term in the rows so far. If there is no such combination, it becomes a row."""
        collected = term.over(self._common).collect(self._varying)
        vector = {monomial: Form(poly) for monomial, poly in collected.items()}
        taken: Combination = {}
        for pivot, row, combination in self._echelon:
            if multiple := vector.get(pivot):
                vector, taken = _plus(vector, row, -multiple), _plus(taken, combination, multiple)
        if not vector:
            return taken
        for pivot, coefficient in vector.items():
            if _never_zero(coefficient):
                scale = coefficient**-1
                left = _plus({term: scale}, taken, -scale)
                self._echelon.append((pivot, _plus({}, vector, scale), left))
                break
        return None


def separate(form: Form, varying: Callable[[Atom], bool]) -> list[tuple[Form, Form]]:
    """The form as a sum of varying terms, each with a coefficient that does not vary."""
    form = form.reduced()
    inner = {part: k for part, k in form.bottom.items() if any(map(varying, part.atoms))}
    outer = {part: k for part, k in form.bottom.items() if part not in inner}
    return [
        (Form(Poly([(monomial, 1)]), inner), Form(coefficient, outer))
        for monomial, coefficient in form.top.collect(varying).items()
    ]


def _never_zero(form: Form) -> bool:
    """In any case at all, since every case shares the basis."""
    return len(form.top.terms) == 1 and all(
        atom.head == "exp" or (atom.head == "symbol" and atom.args[0].is_nonzero)
        for atom in form.top.atoms
    )


def _plus(left: dict[Key, Form], right: dict[Key, Form], scale: Form) -> dict[Key, Form]:
    total = dict(left)
    for key, value in right.items():
        total[key] = total.get(key, ZERO) + value * scale
    return {key: value for key, value in total.items() if value}
