"""The settings of `agro`, which are part of `Settings`."""

from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, BeforeValidator, Field

from fieldcast.reader.options import listed

Input = Literal["ndvi", "soil_moisture", "lst", "precipitable_water"]
Layer = Literal[Input, "red", "nir", "dem", "yield"]
Term = Literal["vegetation", "lst", "precipitable_water"]
LearnerName = Literal["agro-rf", "agro-mlp", "paper-gb", "agro-hybrid"]
Sigma = Annotated[float, Field(ge=0, le=1000)]


class AgroOptions(BaseModel):
    latitude: float | None = Field(None, ge=-90, le=90, description="the site's degrees north, on WGS 84")
    longitude: float | None = Field(None, ge=-180, le=180, description="its degrees east")
    layer: dict[Layer, Path] = Field(
        {},
        description="NAME=PATH of a raster, a folder or pattern of dated rasters, or a table; PATH#2 picks "
        f"a band and PATH#NAME a column. The names: {', '.join(get_args(Layer))}",
    )
    scale: dict[Layer, float] = Field({}, description="NAME=FACTOR, in place of the file's: ndvi=0.0001")
    offset: dict[Layer, float] = Field({}, description="NAME=NUMBER added after scaling, likewise")
    nodata: dict[Layer, float] = Field({}, description="NAME=CODE, a further stored value that means missing")
    constant: dict[Input, float] = Field({}, description="NAME=NUMBER for an absent input: ndvi=0.6")
    delay: dict[Input, Annotated[int, Field(ge=0, le=366)]] = Field(
        {}, description="NAME=DAYS from a layer's date until it is known (default: the layer's own step)"
    )
    hold_days: int = Field(32, ge=0, le=366, description="how long an input's last value is carried forward")

    weight: dict[Term, float] = Field(
        {}, description="TERM=NUMBER in the proxy, over vegetation=0.4, lst=0.3 and precipitable_water=0.2"
    )
    penalty: float = Field(2, ge=0, description="taken off the proxy when lst is too low or too high")
    penalty_below: float = Field(10, description="too low, in °C")
    penalty_above: float = Field(35, description="too high, in °C")
    sigma: Sigma = Field(0.05, description="the standard deviation of the proxy's noise")
    correlation_days: float = Field(0, ge=0, le=3660, description="its correlation time; 0 is white noise")
    members: int = Field(200, ge=2, le=1000, description="the size of the ensemble")
    sweep: Annotated[tuple[Sigma, ...], BeforeValidator(listed)] = Field(
        (0.01, 0.05, 0.1), max_length=20, description="a sigma at which to score the first learner"
    )
    season_days: int = Field(120, ge=1, le=366, description="the days that lead up to a harvest")
    learner: Annotated[tuple[LearnerName, ...], BeforeValidator(listed)] = Field(
        get_args(LearnerName), min_length=1, description="a model for yield and wind"
    )
    wind: bool = Field(True, description="forecast U and V, if the log has the wind's speed and direction")
