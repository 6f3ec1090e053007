"""A network's trunk in torch: one window at a time on a CPU, or in batches on a GPU."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from birdseg.errors import engine_faults
from birdseg.hardware import fast_dtype
from birdseg.models.architectures import trained_network
from birdseg.models.layers import ConvBlock
from birdseg.models.species_heads import Heard
from birdseg.models.torch_front_end import TorchFrontEnd
from birdseg.spectrogram import FrontEnd, Spectrogram, Window

BATCH_WINDOWS = 16


class TorchEngine:
    """Channels-last, with batch norm folded, and in 16 bits where they are faster."""

    units = context_frames = None

    def __init__(
        self, name: str, settings: dict[str, Any], arrays: dict[str, np.ndarray], engine: str
    ) -> None:
        self.device = torch.device("cuda" if engine == "gpu" else "cpu")
        self.dtype = torch.float32 if engine == "fp32" else fast_dtype(self.device)
        # One window of the paper's network fills a GPU by itself.
        self._batch_windows = 1 if name == "segnet" else BATCH_WINDOWS
        self._network = trained_network(name, settings, arrays)
        for block in [block for block in self._network.modules() if isinstance(block, ConvBlock)]:
            block.fold()
        with engine_faults(RuntimeError):
            self._network.to(self.device, self.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.inference_mode()
    def hear(self, features: np.ndarray) -> Heard:
        outputs = self._trunk(torch.from_numpy(features)[None].to(self.device))
        bird, *scales = (output[0].cpu().numpy() for output in outputs)
        return Heard(bird, scales)

    def hear_power(self, power: np.ndarray, front_end: FrontEnd) -> Heard:
        return self.hear(front_end.compress(power))

    def hear_all(
        self, front_end: FrontEnd, windows: Iterable[Window]
    ) -> Iterator[tuple[Window, Spectrogram, Heard]]:
        """From the samples on. The device works on one batch while the last one is used."""
        transform, windows = TorchFrontEnd(front_end).to(self.device), iter(windows)
        earlier: Iterable[tuple[Window, Spectrogram, Heard]] = ()
        with engine_faults(torch.OutOfMemoryError, torch.AcceleratorError):
            while batch := list(islice(windows, self._batch_windows)):
                started = self._started(transform, batch)
                yield from earlier
                earlier = started
            yield from earlier

    @torch.inference_mode()
    def _started(
        self, transform: TorchFrontEnd, batch: Sequence[Window]
    ) -> Iterator[tuple[Window, Spectrogram, Heard]]:
        """Queues the work at once, and waits for it only when the results are asked for."""
        grid, on_gpu = transform.front_end.grid, self.device.type == "cuda"
        alike = defaultdict(list)  # padding would change the noise, so only equals go together
        for at, window in enumerate(batch):
            alike[len(window.span)].append(at)
        results: dict[int, Sequence[Tensor]] = {}
        for frames, members in alike.items():
            samples = torch.zeros(len(members), grid.samples_for(frames), pin_memory=on_gpu)
            for row, at in zip(samples.numpy(), members, strict=True):
                row[: len(batch[at].samples)] = batch[at].samples
            features, *parts = transform(samples.to(self.device, non_blocking=True))
            outputs = [t.to("cpu", non_blocking=True) for t in (*parts, *self._trunk(features))]
            results.update(zip(members, zip(*outputs, strict=True), strict=True))
        done = torch.cuda.current_stream().record_event() if on_gpu else None

        def finished() -> Iterator[tuple[Window, Spectrogram, Heard]]:
            if done:
                done.synchronize()
            for at, window in enumerate(batch):
                power, level, bird, *scales = (each.numpy() for each in results[at])
                spectrogram = Spectrogram(power, np.square(level, dtype=float))
                yield window, spectrogram, Heard(bird, scales)

        return finished()

    def _trunk(self, features: Tensor) -> list[Tensor]:
        bird, scales = self._network.trunk(features.to(self.dtype))
        return [bird.sigmoid_(), *(scale.permute(0, 2, 3, 1).float() for scale in scales)]
