"""The units that a sensor may have."""

# By the model's unit: the gain and shift that convert another one to it.
_CONVERSIONS: dict[str, dict[str, tuple[float, float]]] = {
    "°C": {"C": (1, 0), "℃": (1, 0), "°F": (5 / 9, -160 / 9), "F": (5 / 9, -160 / 9), "K": (1, -273.15)},
    "%": {"%RH": (1, 0)},
    "hPa": {
        "mbar": (1, 0),
        "Pa": (0.01, 0),
        "kPa": (10, 0),
        "bar": (1000, 0),
        "inHg": (33.86389, 0),
        "mmHg": (1.333224, 0),
        "psi": (68.94757, 0),
    },
    "m/s": {"km/h": (1 / 3.6, 0), "mph": (0.44704, 0), "kn": (1852 / 3600, 0), "ft/s": (0.3048, 0)},
    "°": {"deg": (1, 0)},
    "mm/h": {"mm/min": (60, 0), "in/h": (25.4, 0)},
    "mm": {"in": (25.4, 0)},
}


def conversions_to(unit: str) -> dict[str, tuple[float, float]]:
    return {unit: (1, 0), **_CONVERSIONS.get(unit, {})}
