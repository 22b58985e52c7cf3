"""A network layer's tables for `fc-network.h`."""

from dataclasses import dataclass

import numpy as np

from fieldcast.codegen.stages import Stage
from fieldcast.forecaster.ir.network import Network

_WEIGHTS_A_LINE = 20


@dataclass(frozen=True)
class NetworkTable:
    name: str
    lines: list[str]
    size: int  # in bytes
    rows: int
    pairs: int = 0  # of inputs


def network_tables(network: Network, stage: Stage) -> list[NetworkTable]:
    """That of its inputs, then one for each stage of units."""
    inputs = [
        f"FC_NARROWED({stage.slots[slot]}, {floor}, {shift}),"
        for slot, floor, shift in zip(network.slots, network.floors, network.narrowings, strict=True)
    ]
    tables = [NetworkTable("network_inputs", inputs, 5 * len(inputs), len(inputs))]
    for number, (weights, shifts, biases) in enumerate(
        zip(network.weights, network.shifts, network.biases, strict=True), 1
    ):
        last, lines = number == len(network.weights), []
        names = stage.results if last else [f"unit {at}" for at in range(len(weights))]
        padded = np.pad(weights.astype(int), [(0, size % 2) for size in weights.shape]) + 128
        for first in range(0, len(weights), 2):
            rows = slice(first, first + 2)
            in_turn = padded[rows].T.ravel().tolist()
            lines.append(f"/* {', '.join(map(str, names[rows]))} */")
            lines += [
                " ".join(f"{weight}," for weight in in_turn[start : start + _WEIGHTS_A_LINE])
                for start in range(0, len(in_turn), _WEIGHTS_A_LINE)
            ]
            lines += [
                f"FC_ROW_END({shift}, {bias}),"
                for shift, bias in zip(shifts[rows], biases[rows], strict=True)
            ]
        name = "network_results" if last else f"network_units_{number}"
        tables.append(
            NetworkTable(name, lines, padded.size + 3 * len(weights), len(weights), padded.shape[1] // 2)
        )
    return tables
