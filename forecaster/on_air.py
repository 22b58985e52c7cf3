"""A forecaster's outputs as a node sends them, and as the gateway stores them."""

from dataclasses import dataclass

from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.outputs import CHANCES, FROST, SPREAD, VALUE
from fieldcast.forecaster.zigbee import FROST_BELOW


@dataclass(frozen=True)
class SentOutput:
    kind: str  # of zigbee.KINDS
    quantity: str
    horizon_s: int
    value: int | None  # positions among the outputs; the threshold of frost is not one
    spread: int | None = None


def sent_outputs(model: Forecaster) -> list[SentOutput]:
    outputs, cadence_s = list(enumerate(model.outputs)), model.front_end.cadence_s
    spreads = {(each.channel.name, each.horizon): at for at, each in outputs if each.kind == SPREAD}
    sent = []
    for at, each in outputs:
        name, horizon_s = each.channel.name, each.seconds(cadence_s)
        if each.kind in CHANCES:
            sent.append(SentOutput(VALUE, each.kind, horizon_s, at))
        elif each.kind != SPREAD:
            spread = spreads.get((name, each.horizon)) if each.kind == VALUE else None
            sent.append(SentOutput(each.kind, name, horizon_s, at, spread))
    if any(each.kind == FROST for each in model.outputs):
        sent.append(SentOutput(FROST_BELOW, CHANCES[FROST], 0, None))
    return sent
