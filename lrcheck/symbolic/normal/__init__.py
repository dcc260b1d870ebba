"""The normal form, in which equal expressions look alike. Every proof comes from here.

A `Form` is a ratio of polynomials in atoms: symbols, entries of arrays, exponentials, logarithms,
sums and the like. Each rewrite is an identity on the principal branch. One that needs a sign
which is not known raises a `Question`, and the work is redone once for each answer. Atoms are
never assumed to be independent, so a relation that goes unnoticed costs a proof, not soundness.

    polynomials, factoring, forms, spans    the algebra
    cases, signs, estimates, termwise       what is known, and the signs that follow from it
    elementary, sums, substitution          functions, sums and products of forms
    ranges, translation, deciding           from a sympy claim to a verdict
"""
