"""Reads fieldcast.toml and checks settings, for the gateway and for every other command."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from fieldcast.forecaster.errors import InputError

Model = TypeVar("Model", bound=BaseModel)


def read_config(model: type[BaseModel], config: str | Path, table: str = "") -> dict[str, Any]:
    """What the file, or one table of it, sets. Paths start at the file's folder, even a default one."""
    path = Path(config)
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from error
    filed = validated(model, values.get(table, {}) if table else values, table, f"{config}: ")
    paths = {name: value for name, value in filed if isinstance(value, Path)}
    return _within(path.parent, paths | filed.model_dump(exclude_unset=True))


def _within(folder: Path, value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _within(folder, each) for name, each in value.items()}
    if isinstance(value, tuple):
        return tuple(_within(folder, each) for each in value)
    return folder / value if isinstance(value, Path) else value


def validated(model: type[Model], values: Any, table: str = "", origin: str = "") -> Model:
    """An error in a `table` of its own does not repeat the value, as the gateway's holds secrets."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(map(str, (table, *fault["loc"]) if table else fault["loc"]))
        unknown = fault["type"] == "extra_forbidden"
        if table:
            reason = "there is no such setting" if unknown else fault["msg"].removeprefix("Value error, ")
            problem = f"{name}: {reason}"
        elif unknown:
            problem = f"there is no setting {name!r}"
        else:
            problem = f"{name} cannot be {fault['input']!r}. {fault['msg']}"
        raise InputError(f"{origin}{problem}.") from None
