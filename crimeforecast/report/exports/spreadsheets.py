"""Keeps a feed's text from running as a formula in a spreadsheet."""

import re


def escape_formulas(text: str) -> str:
    """An apostrophe stops a formula, also in a spreadsheet that splits at semicolons or tabs."""
    return re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[=+@-])", r"\1'", text)
