"""The verdict on warnings, for a model's chances and for a firmware's pin alike."""

from collections.abc import Collection

from fieldcast.forecaster.errors import InputError
from fieldcast.reader.options import parse_duration


def warning_shortfall(leads_s: Collection[float], lead: str, share: float) -> str:
    """Empty if enough of the onsets were warned of in time."""
    if not 0 < share <= 1:
        raise InputError(f"The share cannot be {share}. Give more than 0 and at most 1, such as 0.8.")
    needed_s = parse_duration(lead)
    if not len(leads_s):
        return "the period has no onset, so it tests nothing. Choose another with start= and end="
    warned = sum(round(each) >= needed_s for each in leads_s)
    if warned / len(leads_s) >= share:
        return ""
    return f"{warned} of {len(leads_s)} onsets were warned of at least {lead} before, under {share:.0%}"
