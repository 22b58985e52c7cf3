"""The command `convert`. It reads no settings file, since those are about a station's log."""

import argparse
from dataclasses import asdict
from typing import Any

from fieldcast.forecaster.errors import CheckError, InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="from XGBoost (.json, .ubj), LightGBM (.txt), Keras or skops")
    add("sample", metavar="SAMPLE", help="typical inputs: a CSV file with a line of names, or a .npy file")
    add("--prefix", default="model", help="names the library and starts its symbols (default: %(default)s)")
    add("--layout", default="auto", choices=("auto", "speed", "size"), help="what trees are laid out for")
    add("--backend", default="fixed", choices=("fixed", "m2cgen"), help="integers (the default) or floats")
    add("--tolerance", type=float, default=0.03, help="how far the C may differ (default: %(default)s)")
    add("--trust", action="append", default=[], metavar="TYPE", help="a type that a skops file may hold")
    add("--board", action="append", default=[], help="also measure it on this board; repeatable")
    add("--port", help="flash and measure the first board on this serial port, in place of its emulator")


def main(
    model: str,
    sample: str,
    out: str,
    prefix: str,
    layout: str,
    board: list[str],
    port: str | None,
    **how: Any,
) -> int:
    from fieldcast import api
    from fieldcast.hil.boards import get_board
    from fieldcast.pages.table import Table, number
    from fieldcast.pages.terminal import show
    from fieldcast.pipeline.own_model.costs import require_runnable
    from fieldcast.pipeline.progress import terminal_bars

    if port and not board:
        raise InputError("Name the board on that port with --board.")
    ports = dict.fromkeys(board) | ({board[0]: port} if port else {})
    for name, own in ports.items():
        require_runnable(get_board(name), own)
    with terminal_bars() as bar:
        bar("Convert", 1)
        converted = api.convert(model, sample, **how)
        library = converted.save(out, prefix=prefix, layout=layout)
    show(
        f"On the sample, the C differs from the model by {converted.distance:.2%}.",
        f"Library: {library}",
        f"Functions: {', '.join(f'{prefix}_{call}' for call in converted.calls)}",
    )
    costs = {}
    with terminal_bars() as bar:
        for name, own in ports.items():
            advance = bar(f"Measure on {name}", 1)
            costs[name] = converted.measure(name, layout=layout, port=own)
            advance(1)
    figures = {"flash_bytes": "flash (B)", "ram_bytes": "RAM (B)", "step_mean": "mean", "step_max": "worst"}
    rows = [
        [name, cost.port or "emulator", *(number(asdict(cost)[figure]) for figure in figures), cost.step_unit]
        for name, cost in costs.items()
    ]
    if rows:
        show(Table(f"{prefix}_{converted.calls[0]}", ["board", "on", *figures.values(), "unit"], rows, 2))
    failures = [
        cost.note or f"On {name}, {cost.mismatches} rows differ from the reference."
        for name, cost in costs.items()
        if cost.mismatches or not cost.fits
    ]
    if failures:
        raise CheckError("\n".join(failures))
    return 0
