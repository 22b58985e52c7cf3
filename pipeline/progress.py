"""Progress bars: drawn on a terminal, and silent anywhere else."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

Advance = Callable[[float], None]
StartBar = Callable[[str, float], Advance]


def no_bar(label: str, total: float) -> Advance:
    return lambda amount: None


@contextmanager
def terminal_bars() -> Iterator[StartBar]:
    console = Console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bars:

        def start(label: str, total: float) -> Advance:
            # Shares that should add up to the total can fall just short of it.
            task = bars.add_task(label, total=total * (1 - 1e-9))
            return lambda amount: bars.advance(task, amount)

        yield start
