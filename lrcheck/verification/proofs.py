"""Proving a gradient, by running the user's code on symbols."""

from lrcheck.implementations.record import Implementation


def proof(implementation: Implementation) -> str | None:
    return None
