"""Checking a part of the config against the dataclass or function that will take it."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import make_dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from yaml import YAMLError

from birdseg.errors import BirdsegError

Built = TypeVar("Built")


def checked(
    build: Callable[..., Built], node: DictConfig, prefix: str = "", but: Collection[str] = ()
) -> Built:
    """Calls `build` with the node's keys, all `but` some, once their names and types are right."""
    return build(**arguments(build, node, prefix, but))


def arguments(
    build: Callable[..., Any],
    node: DictConfig,
    prefix: str = "",
    but: Collection[str] = (),
    given: Collection[str] = (),
) -> dict[str, Any]:
    """As `checked`, without the call. The parameters in `given` come from elsewhere."""
    parameters = [p for p in inspect.signature(build).parameters.values() if p.name not in given]
    names = [parameter.name for parameter in parameters]
    schema = OmegaConf.structured(make_dataclass("_", [(p.name, p.annotation) for p in parameters]))
    values: dict[Any, Any] = {p.name: p.default for p in parameters if p.default is not p.empty}
    for key in [*(key for key in node if key not in but), *(set(names) - set(values) - set(node))]:
        name = f"{prefix}{key!s}"
        if key not in names:
            raise unknown_setting(name, [prefix + known for known in (*names, *but)])
        try:
            schema[key] = node[key]
        except (MissingMandatoryValue, KeyError):
            raise BirdsegError(f"{name} must be given: add {name}=...") from None
        except OmegaConfBaseException as error:
            raise BirdsegError(f"{name}: {str(error).splitlines()[0]}") from None
        value = schema[key]
        values[key] = OmegaConf.to_object(value) if OmegaConf.is_config(value) else value
    return values


def only_keys(node: DictConfig, prefix: str, *keys: str) -> None:
    arguments(lambda: None, node, prefix, but=keys)


def unknown_setting(name: str, known: Collection[str]) -> BirdsegError:
    return BirdsegError(f"there is no setting {name}{did_you_mean(name, known)}")


def did_you_mean(name: str, known: Collection[str]) -> str:
    close = get_close_matches(name, known, n=1)
    return f"; did you mean {close[0]}?" if close else ""


def one_of(choices: Mapping[str, Built], name: str, setting: str) -> Built:
    if name not in choices:
        raise BirdsegError(f"{setting} must be one of {', '.join(choices)}, not {name!r}")
    return choices[name]


def flattened(node: DictConfig) -> dict[str, Any]:
    """Each value under its dotted name, with interpolations left as they are."""

    def leaves(value: Any, name: str) -> Iterator[tuple[str, Any]]:
        if isinstance(value, dict):
            for key, child in value.items():
                yield from leaves(child, f"{name}.{key}" if name else str(key))
        else:
            yield name, value

    return dict(leaves(OmegaConf.to_container(node), ""))


def read_config(path: Path) -> DictConfig:
    """A run's config.yaml."""
    try:
        config = OmegaConf.load(path)
    except (YAMLError, UnicodeDecodeError, OmegaConfBaseException):
        config = OmegaConf.create()
    if not isinstance(config, DictConfig) or "data_fingerprint" not in config:
        raise BirdsegError(f"{path}: damaged, or not the config of a birdseg run")
    return config
