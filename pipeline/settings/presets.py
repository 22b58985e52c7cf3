"""Each paper's protocol, and a quick default, as values for the settings."""

from typing import Any

TWELVE = tuple(
    f"paper-{name}"
    for name in (
        *("ridge", "lasso", "elasticnet", "multitask", "pls", "svr", "linear-svr", "knn"),
        *("rf", "extra-trees", "gb", "hgb"),
    )
)
FAULT_LEVELS = (
    *(f"missing:{share}" for share in (0.05, 0.1, 0.15, 0.2, 0.25, 0.3)),
    *(f"noise:{sigma}" for sigma in (0.01, 0.05, 0.1, 0.15)),
    *(f"combined:noise={sigma},missing={share}" for sigma in (0.05, 0.1) for share in (0.1, 0.2)),
)
HISTORY_LEVELS = tuple(f"history:{share}" for share in (0.1, 0.25, 0.5, 0.75))

PRESETS: dict[str, dict[str, Any]] = {
    "quick": {"model": ("persistence", "ridge", "hgb", "paper-ridge", "paper-pls", "paper-hgb")},
    "robustness": {
        "model": ("persistence", *TWELVE),
        "scenario": ("clean", *FAULT_LEVELS, *HISTORY_LEVELS),
        "retrain": True,
    },
    "iot": {
        "model": (
            "persistence",
            "iot-arima",
            "iot-svr",
            "iot-arima-svr",
            "iot-lstm",
            "iot-rf",
            "iot-rf-lstm",
        ),
        "scenario": "clean",
        "channel": "temperature",
        "split": "80/10/10",
        "last": 2209,
        "log": {"every": "1h"},
    },
    "wind": {
        "model": ("persistence", "agro-rf", "agro-mlp", "agro-hybrid"),
        "scenario": "clean",
        "target": ("wind_u", "wind_v"),
        "feature": ("latest", "wind_u", "wind_v", "kinetic_energy", "turbulence", "daily", "annual"),
    },
}
