"""The ways in which a function might be called: its slots, their roles and the layout."""
