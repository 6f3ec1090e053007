"""train and eval as Hydra programs, with paths taken as typed and plain error messages."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from birdseg.errors import BirdsegError, plain_messages
from birdseg.settings import flattened, read_config, unknown_setting

CONFIGS = "birdseg.configs"
_PATH_OVERRIDE = re.compile(
    r"((?:data\.\w*root|data\.label_column|model\.(?:source|start_from)|run_dir|checkpoint)=)([^'\"].*)",
    re.DOTALL,
)
_LABELS_OVERRIDE = re.compile(
    r"(data\.(?:classes|ignore|unknown|not_birds|rename|without)=)(\[[^\"]*\])"
)
_LABEL = re.compile(r"(?<=[\[,])(?!\s*')[^\[\],]+")


def run(program: str, arguments: Sequence[str]) -> None:
    sweeping = bool({"-m", "--multirun"} & set(arguments))
    arguments = [quote_paths(argument, sweeping) for argument in arguments]
    task = {"train": _train, "eval": _evaluate}[program]
    # hydra.main reads its arguments from sys.argv, and raises errors only if this variable is set.
    with (
        patch.object(sys, "argv", [program, *arguments]),
        patch.dict(os.environ, HYDRA_FULL_ERROR="1"),
    ):
        try:
            hydra.main(f"pkg://{CONFIGS}", program, version_base="1.3")(task)()
        except (HydraException, OmegaConfBaseException) as error:
            raise _explained(error, program, arguments) from None


def composed(arguments: Sequence[str]) -> DictConfig:
    """The config that train.py would have with these arguments."""
    arguments = [quote_paths(argument, sweeping=False) for argument in arguments]
    try:
        with hydra.initialize_config_module(CONFIGS, version_base="1.3"):
            return hydra.compose("train", arguments)
    except (HydraException, OmegaConfBaseException) as error:
        raise _explained(error, "train", arguments) from None


def quote_paths(argument: str, sweeping: bool) -> str:
    """Hydra's grammar trips on accents, brackets and #, and reads 20090703_110000 as a number."""
    if match := _LABELS_OVERRIDE.fullmatch(argument):
        return match[1] + _LABEL.sub(lambda label: _quoted(label[0].strip()), match[2])
    if not (match := _PATH_OVERRIDE.fullmatch(argument)):
        return argument
    paths = match[2].split(",") if sweeping else [match[2]]
    return match[1] + ",".join(map(_quoted, paths))


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


@plain_messages()  # or Hydra adds a message of its own
def _train(cfg: DictConfig) -> None:
    from birdseg.training.run_folder import with_earlier_recipe
    from birdseg.training.train import train

    train(with_earlier_recipe(_with_own_folder(cfg), HydraConfig.get().overrides.task))


@plain_messages()
def _evaluate(cfg: DictConfig) -> None:
    from birdseg.evaluation.evaluate import evaluate

    # Unless told which data to use, take that of the model's own run.
    overrides = HydraConfig.get().overrides.task
    if "checkpoint" in cfg and not any(o.startswith(("data=", "experiment=")) for o in overrides):
        saved = Path(str(cfg.checkpoint)).expanduser().with_name("config.yaml")
        if saved.exists():
            changed = {
                o.split("=")[0].removeprefix("data.") for o in overrides if o.startswith("data.")
            }
            data = read_config(saved).data
            if data.name == cfg.data.name:
                data.update({key: cfg.data[key] for key in changed})
            elif changed:
                raise BirdsegError(f"to change data settings, name the data too: data={data.name}")
            cfg.data = data
    evaluate(_with_own_folder(cfg))


def _with_own_folder(cfg: DictConfig) -> DictConfig:
    """Each job of a sweep gets a numbered folder."""
    if HydraConfig.get().mode == RunMode.MULTIRUN:
        cfg.run_dir = HydraConfig.get().runtime.output_dir
    return cfg


def _explained(error: Exception, program: str, arguments: Sequence[str]) -> BirdsegError:
    first_line = str(error).strip().splitlines()[0]
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        return BirdsegError(f"{group} must be one of {', '.join(error.options)}, not {name!r}")
    if key := re.match(r"Could not override '([^']+)'", first_line):
        groups = [
            a
            for a in arguments
            if a.startswith(("data=", "model=", "experiment=")) and "," not in a
        ]
        with hydra.initialize_config_module(CONFIGS, version_base="1.3"):
            known = flattened(hydra.compose(program, groups))
        return unknown_setting(key[1], [*known, "data", "model", "experiment", "spectrogram"])
    return BirdsegError(f"the command's settings can't be read: {first_line}")
