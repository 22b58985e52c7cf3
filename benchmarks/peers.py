"""A fitted estimator as m2cgen and emlearn export it, by each of their methods."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import m2cgen
import numpy as np

from benchmarks.bare import emlearn

INCLUDE = f"-I{emlearn.includedir}"
AGREEMENT = 0.995


@dataclass(frozen=True)
class Peer:
    """`predict` and `classify` are C statements on the features `x`, of the type `takes`."""

    name: str
    source: str
    takes: str
    predict: str = ""
    classify: str = ""


def peers_of(model: Any, rows: np.ndarray) -> Iterator[Peer]:
    classes = len(getattr(model, "classes_", ()))
    if hasattr(model, "coefs_"):
        yield from _emlearn_networks(model, classes)
    elif hasattr(model, "theta_"):
        deviations = np.sqrt(model.var_)
        source = emlearn.bayes.generate_c(np.dstack([model.theta_, deviations, np.log2(deviations)]), "peer")
        yield Peer("emlearn", source, "float", classify="return peer_predict(x, FEATURES)")
    else:
        yield _m2cgen(model, classes)
    if type(model).__name__ in emlearn.trees.SUPPORTED_ESTIMATORS:
        yield from _emlearn_trees(model, classes, rows)


def _m2cgen(model: Any, classes: int) -> Peer:
    scores = "double scores[OUTPUTS]; score(x, scores); "
    classify = scores + "return largest(scores)"
    if not classes:
        predict, classify = "*outputs = score(x)", ""
    elif not hasattr(model, "coef_"):
        predict = (
            f"if (sizeof *x == sizeof *outputs) score(x, (double *)outputs); else {{ {scores}"
            "for (int at = 0; at < OUTPUTS; at++) outputs[at] = scores[at]; }"
        )
    elif classes == 2:  # of a linear classifier, m2cgen gives only the scores
        predict = "outputs[1] = 1 / (1 + expf(-score(x))); outputs[0] = 1 - outputs[1]"
        classify = "return score(x) > 0"
    else:
        predict = scores + "normalise(scores, outputs)"
    return Peer("m2cgen", m2cgen.export_to_c(model), "double", predict, classify)


def _emlearn_networks(model: Any, classes: int) -> Iterator[Peer]:
    """`emlearn.convert` calls the same generator. Its other method, inline, fails on any network."""
    activations = [model.activation] * (len(model.coefs_) - 1) + [model.out_activation_]
    layers = activations, model.coefs_, model.intercepts_, "peer"
    source, classify = emlearn.net.c_generate_net_loadable(*layers), "return peer_predict(x, FEATURES)"
    if classes:
        predict = "eml_net_predict_proba(&peer, x, FEATURES, outputs, OUTPUTS)"
        yield Peer("emlearn loadable", source, "float", predict, classify)
    else:
        yield Peer("emlearn loadable", source, "float", "*outputs = peer_regress1(x, FEATURES)")


def _emlearn_trees(model: Any, classes: int, rows: np.ndarray) -> Iterator[Peer]:
    call = "peer_predict(x, FEATURES)"
    leaves: dict[int | None, tuple[str, str]] = {None: (f"*outputs = {call}", "")}
    if classes:
        both = "peer_predict_proba(x, FEATURES, outputs, OUTPUTS)", f"return {call}"
        # Votes are emlearn's default and cheaper than proportions, but a forest's may change its answers.
        votes = np.mean(
            [
                np.eye(classes)[each.predict(rows).astype(int)]
                for each in getattr(model, "estimators_", [model])
            ],
            axis=0,
        )
        same_class = np.mean(votes.argmax(axis=1) == model.predict(rows)) >= AGREEMENT
        same_chances = np.abs(votes - model.predict_proba(rows)).max() <= 0.03
        leaves = {0: (both[0] * bool(same_chances), both[1])} if same_class else {}
        leaves |= {} if same_class and same_chances else {8: both}
    integers = rows.dtype == np.int16
    takes = "int16_t" if integers else "float"
    for method in ("inline", "loadable") if integers else ("inline",):  # its tables hold only int16
        for bits, calls in leaves.items():
            source = emlearn.convert(model, method=method, dtype=takes, leaf_bits=bits).save(name="peer")
            yield Peer(f"emlearn {method}", source, takes, *calls)
