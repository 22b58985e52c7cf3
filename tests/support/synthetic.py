"""Random forecasters and hostile readings: shapes that training would seldom produce."""

from dataclasses import replace
from itertools import product

import numpy as np

from fieldcast.forecaster.bundle import Bundle, Training
from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.frontend.channels import CHANNELS, MISSING, Channel
from fieldcast.forecaster.frontend.features import CLOCK, KINDS, Feature, feature_bounds
from fieldcast.forecaster.frontend.front_end import DERIVED_FROM, FrontEnd
from fieldcast.forecaster.frontend.monitor import Monitor
from fieldcast.forecaster.ir.graph import LEAF, Graph, Group, Linear, Switch
from fieldcast.forecaster.ir.lstm import Lstm
from fieldcast.forecaster.ir.quantise import quantise
from fieldcast.forecaster.outputs import list_outputs
from fieldcast.trainer.formulas import Formula, Tree, assemble

SOIL = Channel("soil", "*/ m³\n#error", -3, 3, 10000)
RAW = ("temperature", "humidity", "pressure", "wind_speed", "wind_direction", "rain_rate")


def random_tree(random, inputs, splits, reach=200, lopsided=False):
    slot, value, right, pending = [], [], [], [splits]
    while pending:
        left_over = pending.pop()
        first = 0 if lopsided or not left_over else int(random.integers(left_over))
        slot.append(random.integers(inputs) if left_over else LEAF)
        # Whole thresholds near zero, so that many inputs lie exactly on one.
        value.append(np.rint(random.laplace(0, 30)) if left_over else random.uniform(-reach, reach))
        right.append(len(slot) + 2 * first + 1 if left_over else 0)
        pending += [left_over - 1 - first, first] if left_over else []
    return Tree(np.array(slot), np.array(value, float), np.array(right))


def bundle_of(front_end, features, graph, outputs, errors, day_ahead=False):
    probe = np.zeros((1, len(features)), np.int16)
    integers = quantise(graph, feature_bounds(front_end, features), probe, errors)
    change = not front_end.fill_outages
    forecaster = Forecaster(front_end, tuple(features), outputs, change, graph, integers, day_ahead, -2.5)
    training = Training("synthetic", "clean", 0, "", 1.0, False, (), (), {})
    return Bundle(forecaster, training, probe, np.full(len(graph.outputs), np.inf))


def random_bundle(
    seed, features=30, trees=3, splits=6, lopsided=False, gain=0.3, switched=False, day_ahead=False
):
    random = np.random.default_rng(seed)
    names = [name for name in RAW if seed % 2 == 0 or random.random() < 0.5]
    inputs = (*(CHANNELS[name] for name in names), SOIL)
    derived = tuple(CHANNELS[name] for name, parts in DERIVED_FROM.items() if set(parts) <= set(names))
    cadence = (600, 7, 3600, 86400, 1)[seed % 5]
    front_end = FrontEnd(cadence, inputs, derived, {}, seed % 3 == 2, -18000, int(random.integers(86400)))
    parts = front_end.components
    front_end = replace(
        front_end,
        fills={name: int(random.integers(part.low, part.high)) for name, part in parts.items()},
        familiar={
            name: (part.low // 2, part.high // 2)
            for name, part in parts.items()
            if name in (*RAW[:4], "soil")
        },
        monitors={
            name: Monitor(int(random.integers(4)), *np.sort(random.integers(10, 120, 2)).tolist())
            for name in parts
        },
        gappy=50,
    )
    chosen = dict.fromkeys(Feature("tier", name) for name in list(parts)[: 3 * switched])
    gates = len(chosen)
    while len(chosen) < features:
        kind = str(random.choice([name for name in KINDS if day_ahead or KINDS[name].source != "memory"]))
        component = CLOCK if KINDS[kind].source == "clock" else str(random.choice(list(parts)))
        chosen[Feature(kind, component, int(random.choice(KINDS[kind].spans[: 12 + 12 * day_ahead])))] = None
    horizons = (
        (1, *(hours * 3600 // cadence for hours in (3, 12, 24))) if day_ahead else (1, 6)[: 1 + seed % 2]
    )
    outputs = list_outputs(front_end, product(front_end.channels, horizons), switched, extremes=switched)
    results = outputs[-1].results[-1] + 1

    def formulas(count):
        return [
            Formula(
                random.normal(0, 20),
                {
                    int(at): random.normal(0, gain)
                    for at in random.integers(features, size=random.integers(6))
                },
                tuple(
                    random_tree(random, features, splits * bool(at), lopsided=lopsided) for at in range(trees)
                ),
            )
            for _ in range(count)
        ]

    graph = assemble(formulas(results), features)
    if switched:
        routes = [*[(0, 1, 2, 3), (1, 0, 0, 1), (0, 0, 1, 1)][:gates], ()]
        sizes = [len(part) for part in np.array_split(np.arange(results), len(routes))]
        groups = [
            Group(tuple(assemble(formulas(size), features) for _ in set(route) or [0]), gate % gates, route)
            for gate, (route, size) in enumerate(zip(routes, sizes, strict=True))
        ]
        switch = Switch(tuple(groups))
        graph = Graph(
            features, (switch,), tuple((features + switch.scratch + random.permutation(results)).tolist())
        )
    return bundle_of(front_end, list(chosen), graph, outputs, (0, np.inf)[seed % 2], day_ahead)


def random_lstm_bundle(seed, window, reach=127):
    """With a large `reach`, gates and cell saturate often."""
    random = np.random.default_rng(seed)
    plain = random_bundle(seed, features=(9, 3, 12)[seed % 3], trees=0)
    model = plain.forecaster
    inputs, results = len(model.features), len(model.float_graph.outputs)
    shapes = [(64, inputs), (64, 16), (64,), (results, 16), (results,)]
    arrays = (
        random.integers(-reach, reach + 1, shape) * (1.0 if len(shape) == 2 else 60.0) for shape in shapes
    )
    layers = (
        Linear(np.diag(random.uniform(0.01, 2, inputs)), np.zeros(inputs)),
        Lstm(inputs, window, *arrays),
        Linear(np.hstack([np.zeros((results, 2 * inputs)), np.eye(results)]), np.zeros(results)),
    )
    graph = Graph(inputs, layers, tuple(2 * inputs + results + at for at in range(results)))
    integers = quantise(graph, feature_bounds(model.front_end, model.features), plain.probe)
    return replace(plain, forecaster=replace(model, float_graph=graph, integer_graph=integers))


def wild_readings(front_end, seed, rows=600):
    """Walks with spikes, range ends, outages, jitter, gaps and a clock that goes back or wraps."""
    random = np.random.default_rng(seed)
    columns = []
    for channel in front_end.inputs:
        low, high = channel.count(channel.low), channel.count(channel.high)
        column = random.integers(low, high) + np.cumsum(np.rint(random.laplace(0, 15, rows)))
        odd = [low - 1, low, high, high + 1, 0, 32767, -32767, *random.integers(low, high, 9)]
        column = np.where(random.random(rows) < 0.15, random.choice(odd, rows), np.clip(column, low, high))
        outage = np.repeat(random.random(rows // 10 + 1) < 0.1, 10)[:rows]
        columns.append(np.where(outage | (random.random(rows) < 0.1), MISSING, column))
    beats = random.choice([0, 0.25, 0.5, 0.75, 1.25, 1.5, 2, 3, 4, 4.5, 5, 300, -2], rows)
    elapsed = np.where(random.random(rows) < 0.9, 1, beats) * front_end.cadence_s
    elapsed = elapsed.astype(np.int64) + (random.random(rows) < 0.05) * random.integers(-1, 2, rows)
    start = random.choice([0, 1_700_000_000, 2**32 - 100 * front_end.cadence_s])
    times = (start + np.cumsum(elapsed) - elapsed[0]) % 2**32
    return times.astype(np.uint32), np.column_stack(columns).astype(np.int16)
