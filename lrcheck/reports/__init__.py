"""Turns results into text for a terminal, JSON, CSV or an HTML page.

Names, paths, source lines and error messages come from the user's files. Every format keeps them
as text: none can become markup, a spreadsheet's formula or a terminal's escape code.
"""
