"""A fitted model in float, and how it becomes a forecaster."""

from dataclasses import dataclass, replace

import numpy as np

from fieldcast.forecaster.bundle import Search
from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.frontend.features import Feature, feature_bounds
from fieldcast.forecaster.frontend.front_end import FrontEnd
from fieldcast.forecaster.ir.graph import Graph
from fieldcast.forecaster.ir.quantise import quantise
from fieldcast.forecaster.outputs import Output, arrange

PROBE_RUNS, PROBE_RUN = 48, 16


@dataclass(frozen=True, eq=False)
class Draft:
    features: tuple[Feature, ...]
    outputs: tuple[Output, ...]
    graph: Graph
    probe: np.ndarray  # typical rows of its features
    errors: np.ndarray  # the typical error of each of the graph's outputs, in counts

    def trimmed(self) -> "Draft":
        """Without the features that the graph does not read."""
        graph, columns = self.graph.without_unread_inputs()
        features = tuple(self.features[column] for column in columns)
        return replace(self, features=features, graph=graph, probe=self.probe[:, columns])

    def beside(self, other: "Draft", front_end: FrontEnd) -> "Draft":
        """One model that answers for both. `other` is a single network, and gives what this one does not."""
        assert other.graph.network is not None
        added = [at for at, feature in enumerate(other.features) if feature not in self.features]
        features = (*self.features, *(other.features[at] for at in added))
        own = self.graph.reading(np.r_[np.arange(len(self.features)), np.full(len(added), -1)])
        places = np.r_[
            [features.index(feature) for feature in other.features],
            own.first_slots[-1] + np.arange(other.graph.network.size),
        ]
        network = replace(other.graph.network, slots=places[other.graph.network.slots].astype(np.int32))
        slots = np.r_[own.outputs, places[list(other.graph.outputs)]]
        results = {
            each.request: tuple(len(own.outputs) + at for at in each.results)
            for each in other.outputs
            if each.name not in {mine.name for mine in self.outputs}
        }
        results |= {each.request: each.results for each in self.outputs}
        outputs = arrange(front_end, results)
        order = [at for each in outputs for at in results[each.request]]
        return Draft(
            features,
            outputs,
            Graph(len(features), (*own.layers, network), tuple(slots[order].tolist())),
            np.hstack([self.probe, np.resize(other.probe[:, added], (len(self.probe), len(added)))]),
            np.r_[self.errors, other.errors][order],
        )


@dataclass(frozen=True, eq=False)
class Fitted:
    forecaster: Forecaster
    probe: np.ndarray
    errors: np.ndarray
    search: Search | None = None
    trained_on: str | None = None  # if not on the job's scenario alone
    notes: tuple[str, ...] = ()


def finish(front_end: FrontEnd, draft: Draft, frost_below: float = 0, day_ahead: bool = False) -> Fitted:
    """Drops the features that the graph does not read, and quantises it."""
    draft = draft.trimmed()
    bounds, as_change = feature_bounds(front_end, draft.features), not front_end.fill_outages
    integers = quantise(draft.graph, bounds, draft.probe, np.maximum(draft.errors, 1))
    model = Forecaster(
        front_end, draft.features, draft.outputs, as_change, draft.graph, integers, day_ahead, frost_below
    )
    return Fitted(model, draft.probe, draft.errors)


def probe_rows(rows: np.ndarray) -> np.ndarray:
    """Short runs from all over the rows, so that a layer with memory meets real sequences."""
    starts = np.linspace(0, max(len(rows) - PROBE_RUN, 0), PROBE_RUNS).astype(int)
    return rows[np.unique(np.minimum(starts[:, None] + np.arange(PROBE_RUN), len(rows) - 1))]
