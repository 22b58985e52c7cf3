"""Estimates what a forecaster costs on a board, without a compiler.

A cost is a weighted count of parts. `costs.json` has the weights, from tools/calibrate_costs.py.
"""

import json
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np

from fieldcast.forecaster.bundle import Budget
from fieldcast.forecaster.frontend.features import CLOCK, KINDS, remembered_in
from fieldcast.forecaster.frontend.front_end import FrontEnd, spike_limit
from fieldcast.forecaster.ir.graph import LEAF, Linear, Switch, Trees
from fieldcast.forecaster.ir.network import Network
from fieldcast.forecaster.outputs import CHANCES, HIGH, HOUR, LOW, SPREAD
from fieldcast.forecaster.promises import watches_of
from fieldcast.trainer.draft import Draft, Fitted

METRICS = ("flash_bytes", "ram_bytes", "step_count")
LAYOUTS = ("speed", "size")
Parts = Counter[str]


@cache
def _table() -> dict[str, dict[str, dict[str, dict[str, float]]]]:
    return json.loads((files("fieldcast.trainer") / "auto" / "costs.json").read_text())


def weights_of(core: str, layout: str) -> list[dict[str, float]]:
    """For each of METRICS, what each part costs."""
    return [_table()[core][layout][metric] for metric in METRICS]


def estimate(parts: Parts, core: str, layout: str) -> np.ndarray:
    return np.array(
        [
            sum(weights.get(name, 0) * count for name, count in parts.items())
            for weights in weights_of(core, layout)
        ]
    )


def fits(parts: Parts, budgets: Sequence[Budget]) -> bool:
    return not any(each.overruns(*estimate(parts, each.core, LAYOUTS[0])) for each in budgets)


def count_parts(front_end: FrontEnd, model: Draft, day_ahead: bool) -> Parts:
    """A name that starts with `run` counts only what one step can execute."""
    features, outputs, graph = model.features, model.outputs, model.graph
    remembered = remembered_in(front_end, features)
    watches = watches_of(outputs, front_end.cadence_s) if day_ahead else []
    derived = [channel.name for channel in front_end.derived]
    sources = Counter(KINDS[feature.kind].source for feature in features)
    depths = {channel.name: 2 for channel in front_end.inputs if spike_limit(channel)}
    for feature in features:
        depths[feature.component] = max(depths.get(feature.component, 1), feature.depth)
    monitors = len({feature.component for feature in features if KINDS[feature.kind].source == "monitor"})
    chances = sum(output.kind in CHANCES for output in outputs)
    parts = Counter(
        base=1,
        input=len(front_end.inputs),
        direction=sum(channel.circular for channel in front_end.inputs),
        history=sum(depth - 1 for depth in depths.values()),
        feature=len(features) - sources["memory"],
        recall=sources["memory"],
        remembered=len(remembered),
        any_memory=int(bool(remembered)),
        watch=len(watches),
        promise=sum(watch.depth for watch in watches),
        any_watch=int(bool(watches)),
        further_level=sum(output.kind in (LOW, HIGH, HOUR) for output in outputs),
        average=sources["average"],
        averaged=len({feature.component for feature in features if KINDS[feature.kind].source == "average"}),
        clock=sources["clock"],
        any_clock=int(any(feature.component == CLOCK for feature in features)),
        monitor=monitors,
        any_monitor=int(monitors > 0),
        angle=sum(output.is_angle for output in outputs),
        spread=sum(output.kind == SPREAD for output in outputs),
        chance=chances,
        any_chance=int(chances > 0),
        slot=graph.first_slots[-1],
        any_trees=int(bool(graph.forests)),
        lstm=int(bool(graph.lstm)),
        lstm_input=graph.lstm.inputs if graph.lstm else 0,
        lstm_result=graph.lstm.size if graph.lstm else 0,
    )
    parts.update(derived)
    for layer in graph.layers:
        if isinstance(layer, Switch):
            for group in layer.groups:
                branches = [sum(map(_layer_parts, branch.layers), Counter()) for branch in group.branches]
                for name in {name for branch in branches for name in branch}:
                    parts[name] += (max if name.startswith("run") else sum)(
                        branch[name] for branch in branches
                    )
        else:
            parts += _layer_parts(layer)
    return parts


def parts_of(fitted: Fitted) -> Parts:
    model = fitted.forecaster
    rounded = Draft(model.features, model.outputs, model.integer_graph, fitted.probe, fitted.errors)
    return count_parts(model.front_end, rounded, model.day_ahead)


def _layer_parts(layer: object) -> Parts:
    if isinstance(layer, Linear):
        held = {"table": 1, "row": layer.size, "term": int(np.count_nonzero(layer.weights))}
        return Counter(held | {f"run_{name}": count for name, count in held.items()})
    if isinstance(layer, Network):
        rows = sum(map(len, layer.biases))
        return Counter(network=1, network_row=rows, network_weight=sum(each.size for each in layer.weights))
    if not isinstance(layer, Trees):
        return Counter()
    leaves = layer.value[layer.slot == LEAF]
    wide = layer.value.dtype.kind == "i" and np.abs(leaves).max() > 127
    held = {"sum": layer.size, "tree": len(layer.root)}
    splits = int(np.maximum.reduceat(layer.depths(), layer.root).sum())
    run = {f"run_{name}": count for name, count in held.items()} | {"run_split": splits}
    return Counter(held | run | {"node": len(layer.slot), "wide_leaf": len(leaves) * bool(wide)})
