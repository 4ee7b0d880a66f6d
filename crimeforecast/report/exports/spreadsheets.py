"""Keeps a feed's text from running as a formula in a spreadsheet."""

import re


def escape_formulas(text: str) -> str:
    """The text with an apostrophe before anything that a spreadsheet would run as a formula.

    That includes what follows a semicolon, tab or line break, where some spreadsheets start a new cell.
    """
    return re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[=+@-])", r"\1'", text)
