"""`pytest --lrcheck TARGET`."""
