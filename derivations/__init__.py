"""The authored derivations, and what turns them into pages: run `python -m derivations`."""
