"""What passes between `predict` and its workers, on this machine or on a cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from birdseg.prediction.inputs import Input
from birdseg.prediction.store import Outcome, Packed

# A float is the share of the file that is done. None means that what came of it so far is void.
Message = Packed | float | Outcome | None


@dataclass(frozen=True)
class Order:
    """How every recording is to be analysed."""

    model_path: Path
    channel: int | None = None
    engine: str = "auto"


class Pool(Protocol):
    def model(self) -> dict[str, Any]:
        """Its description."""

    def analyse(self, inputs: Sequence[Input]) -> Iterator[tuple[Input, Message]]:
        """Each recording's messages come in order, and end with an outcome."""

    def close(self) -> None: ...
