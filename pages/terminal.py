"""Prints text and tables. Nothing from a user's file is taken as markup."""

from rich import box
from rich.console import Console
from rich.table import Table as RichTable

from fieldcast.pages.table import Table

_UNLIMITED = 1000


def show(*parts: str | Table) -> None:
    for part in parts:
        if isinstance(part, Table):
            show_table(part)
        else:
            Console(markup=False, emoji=False, highlight=False).print(part, soft_wrap=True)


def show_table(table: Table) -> None:
    drawn = RichTable(
        title=table.title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0)
    )
    drawn.min_width = len(table.title)
    drawn.show_header = bool(table.headers)
    for at, header in enumerate(table.headers or [""] * len(table.rows[0])):
        stacked = header if header[:1].isdigit() else header.replace(" ", "\n")  # "10 min" stays whole
        drawn.add_column(stacked, justify="left" if at < table.labels else "right")
    for row in table.rows:
        drawn.add_row(*row)
    # A wide table may wrap in a narrow terminal, but no figure is ever cut short.
    console = Console(markup=False, emoji=False, highlight=False, width=_UNLIMITED)
    with console.capture() as captured:
        console.print(drawn)
    print(*(line.rstrip() for line in captured.get().splitlines() if line.strip()), sep="\n", end="\n\n")
