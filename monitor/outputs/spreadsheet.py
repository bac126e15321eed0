"""Cells of CSV files that people open in a spreadsheet."""

import re

# Depending on its language, a spreadsheet also splits cells at semicolons and tabs.
_FORMULA = re.compile(r"""(^|[,;\t\r\n])(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


def as_text(text: str) -> str:
    """With an apostrophe before whatever could be taken for a formula."""
    return _FORMULA.sub(r"\1'", text)
