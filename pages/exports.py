"""Tables as CSV and LaTeX. A name or an error from a user's data stays text in both."""

import re

import pandas as pd

from fieldcast.pages.table import Table

_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")
# Negative readings are no formula: numbers alone, or a number and then a word, which no formula allows.
_READINGS = re.compile(r"-[\d.]+(([,; \t]+-?[\d.]+)*$| +[A-Za-z°])")
_LATEX = str.maketrans(
    {
        **{mark: "\\" + mark for mark in "&%$#_{}"},
        # After a line's end, these would be read as its options.
        **{mark: "{" + mark + "}" for mark in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    guarded = table.copy()
    for column in table.select_dtypes(["str", "object"]):
        guarded[column] = table[column].map(_guard)
    return guarded.to_csv(index=False, float_format="%.9g", lineterminator="\n")


def _guard(value: object) -> object:
    if not isinstance(value, str):
        return value
    # A bare carriage return would start a new row in a spreadsheet.
    return "'" * bool(_FORMULA_START.match(value) and not _READINGS.match(value)) + value.replace("\r", " ")


def as_latex(tables: list[Table]) -> str:
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for table in tables:
        header, *rows = (" & ".join(map(_escaped, row)) + r" \\" for row in (table.headers, *table.rows))
        columns = "l" * table.labels + "r" * (len(table.headers) - table.labels)
        lines += [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_escaped(table.title)}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)
