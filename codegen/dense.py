"""A plain model's tables and calls for `fc-counts.h` and `fc-dense.h`."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fieldcast.codegen.rendering import piece_name, render, runs
from fieldcast.codegen.tree_sums import MAX_TABLE_BYTES, MAX_TABLE_ITEMS
from fieldcast.forecaster.ir.dense import FAR, TANH, Gaussians, Squashed, Totals
from fieldcast.forecaster.ir.graph import Linear
from fieldcast.forecaster.plain import MIDDLE, PlainModel


@dataclass(frozen=True)
class _ByteTable:
    name: str
    lines: list[str]
    size: int


@dataclass(frozen=True)
class _Call:
    table: _ByteTable
    code: str
    fails: bool


def dense_source(model: PlainModel, prefix: str, names: Sequence[str], parts: Sequence[dict]) -> str:
    """`names` has one for each input. `parts` has each part's prefix and its first input."""
    results, slots = len(model.last.bias), len(model.fills)
    # A single sum takes each input as it is converted, and stores none.
    fused = not model.hidden and isinstance(model.last, Totals) and results == 1
    calls: list[_Call] = []
    for number, layer in enumerate(model.hidden, 1):
        calls += _hidden_calls(layer, f"layer_{number}", slots)
        slots += layer.size
    calls += [] if fused else _last_calls(model.last)
    tables = {call.table.name: call.table for call in calls}
    filled = not np.isnan(model.fills).all()
    values = {"fused": fused, "filled": filled, "results": results, "slots": slots, "parts": parts}
    inputs = _input_tables(model, names, fused, filled)
    return render(
        "dense.c.j2", prefix, model=model, tables=[*inputs, *tables.values()], calls=calls, **values
    )


def _input_tables(model: PlainModel, names: Sequence[str], fused: bool, filled: bool) -> Iterator[_ByteTable]:
    exponents, offsets = model.coding.exponents, model.coding.offsets
    weights = model.last.weights[0] if fused and isinstance(model.last, Totals) else None

    def table(name: str, entries: Iterable[str], size: int) -> _ByteTable:
        lines = [
            f"{entry} {'' if weights is None else _words([weights[at]]) + ' '}/* {names[at]} */"
            for at, entry in enumerate(entries)
        ]
        return _ByteTable(name, lines, (size + 2 * fused) * len(lines))

    fills = np.nan_to_num(model.coding.counts(model.fills), nan=-MIDDLE).astype(int)
    floats = (
        f"FC_FLOAT({exponent}, {offset}L)," + f" {_words([fill])}" * filled
        for exponent, offset, fill in zip(exponents, offsets, fills, strict=True)
    )
    yield table("float_inputs", floats, 4 + 2 * filled)
    if model.integer_inputs:
        doublings = np.maximum(exponents, 0)
        yield table(
            "int16_inputs", map("FC_INT16({}, {}),".format, doublings, offsets - MIDDLE >> doublings), 3
        )


def _hidden_calls(layer: Linear, name: str, first: int) -> Iterator[_Call]:
    assert layer.shift is not None
    read = _span(layer.weights)
    rows = [
        f"FC_32({bias}L), {_words(weights[read])} {16 - shift},"
        for weights, bias, shift in zip(layer.weights, layer.bias, layer.shift, strict=True)
    ]
    for table, run in _cut(name, rows, 5 + 2 * len(read)):
        code = (
            f"fc_units({_reading(table, read)}, &x[{first + run.start}], {len(run)}, {int(layer.rectified)})"
        )
        yield _Call(table, code, layer.rectified)
    if isinstance(layer, Squashed):
        ((knots, _),) = _cut("tanh_knots", [_words(TANH)], 2 * len(TANH))
        end = 256 * (len(TANH) - 1) - 1
        yield _Call(knots, f"fc_squash(FC_ADDRESS(tanh_knots), {end}, &x[{first}], {layer.size})", False)


def _last_calls(last: Totals | Gaussians) -> Iterator[_Call]:
    if isinstance(last, Totals):
        read = _span(last.weights)
        rows = [
            f"{_words(each[read])} FC_32({bias}L),"
            for each, bias in zip(last.weights, last.bias, strict=True)
        ]
        for table, run in _cut("last_layer", rows, 4 + 2 * len(read)):
            yield _Call(
                table, f"fc_totals({_reading(table, read)}, &results[{run.start}], {len(run)})", False
            )
        return
    assert last.shifts is not None
    read = range(last.means.shape[1])
    rows = [
        f"FC_32({bias}L), " + " ".join(map("FC_GAUSSIAN({},{},{}),".format, *terms))
        for bias, *terms in zip(last.bias, last.means, last.gains, last.shifts, strict=True)
    ]
    size = (4 + 5 * len(read)) * len(rows)
    table = _ByteTable("gaussians", _wrapped(rows), size)
    yield _Call(table, f"fc_gaussians({_reading(table, read)}, results, RESULTS, {FAR}L)", True)


def _span(weights: np.ndarray) -> range:
    read = np.flatnonzero(weights.any(axis=0))
    return range(read[0], read[-1] + 1) if len(read) else range(1)


def _reading(table: _ByteTable, read: range) -> str:
    return f"FC_ADDRESS({table.name}), &x[{read.start}], {len(read)}"


def _cut(name: str, rows: list[str], row_bytes: int) -> Iterator[tuple[_ByteTable, range]]:
    for number, run in enumerate(runs([row_bytes] * len(rows), MAX_TABLE_BYTES, MAX_TABLE_ITEMS)):
        lines = _wrapped(rows[run.start : run.stop])
        yield _ByteTable(piece_name(name, number), lines, row_bytes * len(run)), run


def _wrapped(rows: list[str]) -> list[str]:
    return [line for row in rows for line in textwrap.wrap(row, 104, subsequent_indent="    ")]


def _words(values: Iterable[int]) -> str:
    return " ".join(f"FC_16({value})," for value in values)
