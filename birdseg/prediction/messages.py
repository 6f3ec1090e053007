"""What passes between `predict` and its workers, on this machine or on a cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from birdseg.prediction.inputs import Input, size_of
from birdseg.prediction.store import Outcome, Packed

BUNDLE_FILES, BUNDLE_BYTES = 32, 16 << 20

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


def bundles(inputs: Sequence[Input], workers: int) -> Iterator[list[Input]]:
    """Short files travel together, to fill a GPU's batches and to spare a cluster's scheduler."""
    bundle: list[Input] = []
    for number, item in enumerate(inputs):
        # They shrink towards the end, so that the workers finish together.
        most = min(BUNDLE_FILES, (len(inputs) - number) // (4 * workers))
        if bundle and (len(bundle) >= most or sum(map(size_of, [*bundle, item])) > BUNDLE_BYTES):
            yield bundle
            bundle = []
        bundle.append(item)
    if bundle:
        yield bundle
