"""Check a GPU's results against the CPU's in fp32, and print its throughput."""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from benchmarking import endless, measured, write

import birdseg
from birdseg.errors import plain_messages
from birdseg.hardware import chosen_engine, fast_dtype
from birdseg.models.architectures import build_network
from birdseg.training.loss import LossSettings, segmentation_loss

LEAST_IOU, LEAST_SAME_VOTE = 0.9, 0.9
LEAST_TRAINED_IOU = 0.7
SPECIES = 10
FILE_S = 600


@plain_messages()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--audio", type=Path, required=True, help="recordings to join and repeat")
    add("--model", default="bundled")
    add("--hours", type=float, default=48, help="of 48 kHz WAV to predict: 0.35 GB each")
    add("--batch", type=int, default=16, help="crops in a training step")
    add("--steps", type=int, default=30)
    add("--engine", choices=["gpu", "cpu"], default="gpu", help="cpu tries the script itself")
    options = parser.parse_args()
    device = torch.device("cuda" if chosen_engine(options.engine) == "gpu" else "cpu")
    print(torch.cuda.get_device_name() if device.type == "cuda" else "The CPU")
    agrees = agreement(options.model, options.engine, options.audio)
    prediction(options.model, options.engine, options.audio, options.hours)
    whole_run(device)
    training(device, options.batch, options.steps)
    sys.exit(0 if agrees else "error: the results differ from the CPU's")


def agreement(model: str, engine: str, audio: Path) -> bool:
    sound = np.concatenate(list(islice(endless(audio, 48000), 150))), 48000
    quick, exact = (birdseg.load(model, e).segment(sound, species="all") for e in (engine, "fp32"))
    both = (quick.labels > 0) & (exact.labels > 0)
    iou = both.sum() / ((quick.labels > 0) | (exact.labels > 0)).sum()
    same_vote = (quick.labels == exact.labels)[both].mean()
    error = np.abs(quick.spectrogram - exact.spectrogram).max()
    print(
        f"Against fp32: spectrograms within {error:.2g}, "
        f"bird pixels' IoU {iou:.3f}, the same species in {same_vote:.1%} of them, "
        f"{len(quick.syllables)} syllables against {len(exact.syllables)}"
    )
    return iou >= LEAST_IOU and same_vote >= LEAST_SAME_VOTE


def prediction(model: str, engine: str, audio: Path, hours: float) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        sound, count = endless(audio), int(np.ceil(hours * 3600 / FILE_S))
        files = [write(Path(scratch, f"{n}.wav"), sound, FILE_S) for n in range(count)]
        choices = "--model", model, "--engine", engine, "--species", "all"
        seconds, _ = measured("predict", *files, *choices, "--out", Path(scratch, "out"))
    print(f"Prediction, start-up included: {count * FILE_S / seconds:,.0f} times real time")


def whole_run(device: torch.device) -> None:
    """The default network on synthetic scenes, by way of train.py and eval.py."""
    with tempfile.TemporaryDirectory() as run:
        seconds, _ = measured("train", f"trainer.accelerator={device.type}", f"run_dir={run}")
        measured("eval", f"checkpoint={run}/model.pt", f"run_dir={run}/eval", "engine=fp32")
        iou = json.loads(Path(run, "eval/metrics.json").read_text())["mean_species_iou"]
    print(f"train.py took {seconds:.0f} s, for an IoU of {iou:.2f} on synthetic scenes")
    if iou < LEAST_TRAINED_IOU:
        sys.exit("error: training learns less than it does on a CPU")


def training(device: torch.device, batch: int, steps: int) -> None:
    """The paper's SegNet, on a batch that is on the device. Plain is torch's defaults, TF32 too."""
    features = torch.rand(batch, 256, 128, device=device)
    labels = torch.randint(20 * SPECIES, features.shape, device=device)
    labels *= labels <= SPECIES  # birds fill about one pixel in twenty
    targets = labels.clamp(max=1), labels - 1, features.new_zeros(0, SPECIES)
    settings = {"species": SPECIES, "others": False, "bins": 256, "identity_start": True}
    dtype = fast_dtype(device)

    def rate(tuned: bool, compiled: bool = False) -> float:
        torch.backends.cudnn.benchmark = tuned
        network = build_network("segnet", settings).to(device)
        if not tuned:
            network.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
        if compiled:
            network.compile()
        optimizer = torch.optim.AdamW(network.parameters(), 1e-4, fused=tuned or None)

        def step() -> float:
            with torch.autocast(device.type, dtype, enabled=tuned and dtype != torch.float32):
                loss = segmentation_loss(network(features), *targets, LossSettings(True))["loss"]
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            return loss.item()

        return batch * _steps_per_second(step, steps)

    plain = rate(tuned=False)
    print(f"SegNet, in a plain fp32 eager loop: {plain:.1f} crops a second")
    for title, compiled in ("as birdseg trains it", False), ("with trainer.compile=true", True):
        found = rate(True, compiled)
        print(f"SegNet, {title}: {found:.1f}, which is {found / plain:.2f} times that")


def _steps_per_second(step: Callable[[], float], steps: int) -> float:
    for _ in range(3):  # compiling, and cuDNN's search
        step()
    start = time.perf_counter()
    for _ in range(steps):
        step()
    return steps / (time.perf_counter() - start)


if __name__ == "__main__":
    main()
