"""Pairing what was recognised, and settling its meaning: the reduction and the penalty."""
