"""Measures a model alone on the emulated Mega: ours or a peer's, inside one and the same shim."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from fieldcast.codegen.backends import get_backend
from fieldcast.forecaster.ir.graph import Graph
from fieldcast.hil.boards import get_board
from fieldcast.hil.build.image import Firmware
from fieldcast.hil.replay import Replay
from fieldcast.pipeline.own_model.costs import replay_sources

with np.errstate():  # importing emlearn makes NumPy raise on every underflow
    import emlearn

MEGA = get_board("mega2560")
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"), trim_blocks=True
)
_EMLEARN_CALL = (
    "\nvoid bare_model(bare_work *work) { work->result = forest_predict(work->slot, BARE_INPUTS); }\n"
)


@dataclass(frozen=True)
class Measured:
    firmware: Firmware
    replay: Replay

    @property
    def cycles(self) -> float:
        return float(self.replay.model_counts.mean())

    @property
    def flash_bytes(self) -> int:
        return self.firmware.model_flash_bytes

    @property
    def ram_bytes(self) -> int:
        return self.firmware.model_ram_bytes + self.replay.model_stack_bytes


def measure_graph(
    graph: Graph,
    backend: str,
    layout: str,
    rows: np.ndarray,
    window: int = 0,
    typical: np.ndarray | None = None,
) -> Measured:
    """With a `window`, the rows are readings and the shim makes the published features from them.

    The layout `balanced` is arranged for the `typical` rows.
    """
    typical = np.empty((0, graph.inputs)) if typical is None else typical
    emitter = get_backend(backend)
    shim = {"slot_type": emitter.slot_type, "slots": graph.first_slots[-1], "window": window}
    results = [f"slot[{slot}]" for slot in graph.outputs]
    return _measure(emitter.model_source(graph, "bare", layout, None, typical), rows, results=results, **shim)


def measure_emlearn(forest: Any, method: str, rows: np.ndarray) -> Measured:
    source = (
        '#include "bare.h"\n' + emlearn.convert(forest, method=method).save(name="forest") + _EMLEARN_CALL
    )
    headers = list(Path(emlearn.includedir).glob("eml_*.h"))
    return _measure(source, rows, headers, slot_type="int16_t", slots=rows.shape[1], results=["result"])


def _measure(model_source: str, rows: np.ndarray, headers: list[Path] | None = None, **shim: Any) -> Measured:
    sources = {
        f"src/{name}": TEMPLATES.get_template(f"{name}.j2").render(inputs=rows.shape[1], **shim)
        for name in ("bare.h", "bare.c")
    }
    sources |= {f"src/{header.name}": header.read_text() for header in headers or ()}
    return Measured(*replay_sources(sources | {"src/model.c": model_source}, "bare", MEGA, rows))
