"""`birdseg export`: a network with its spectrogram, as one ONNX file of standard operators."""

import json
import logging
import warnings
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor, nn

from birdseg import __version__
from birdseg.errors import BirdsegError
from birdseg.files import replacing
from birdseg.models.architectures import trained_network
from birdseg.models.model import Model
from birdseg.models.model_file import load_model
from birdseg.models.network import NETWORK_NAMES
from birdseg.models.torch_front_end import TorchFrontEnd
from birdseg.spectrogram import STRIDE

OPSET = 18


def export(model_path: Path, out: Path) -> int:
    if out.suffix.lower() != ".onnx":
        raise BirdsegError(f"{out}: the file to write must end in .onnx; --model names the model")
    if out.exists():
        raise BirdsegError(f"{out}: exists already; choose another name")
    model = load_model(model_path, "fp32")
    if model.segmenter.name not in NETWORK_NAMES or model.segmenter.settings.get("recurrent"):
        raise BirdsegError(f"{model_path}: only a network without a GRU can be exported")
    out.parent.mkdir(parents=True, exist_ok=True)
    outputs = ["bird", "species"] if model.classes else ["bird"]
    example = torch.ones(model.front_end.grid.samples_for(3 * STRIDE + 5))
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # they are about torch's own workings
        program = torch.onnx.export(
            _Whole(model).eval(),
            (example,),
            input_names=["samples"],
            output_names=outputs,
            dynamic_shapes=({0: "samples"},),
            opset_version=OPSET,
            verbose=False,
        )
    assert program
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    about = {"birdseg": __version__, "model": model.identity, "region": model.region}
    about["classes"] = json.dumps(model.classes)
    about["front_end"] = json.dumps(asdict(model.front_end))
    about["thresholds"] = json.dumps(asdict(model.thresholds))
    program.model.metadata_props.update(about)
    with replacing(out) as draft:
        draft.write_bytes(program.model_proto.SerializeToString())
    rate = model.front_end.sample_rate
    print(f"Wrote {out}. It takes mono samples at {rate} Hz, and gives {' and '.join(outputs)}.")
    return 0


class _Whole(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        segmenter = model.segmenter
        self.front_end, self.classes = TorchFrontEnd(model.front_end), len(model.classes)
        self.network = trained_network(segmenter.name, segmenter.settings, segmenter.arrays)

    def forward(self, samples: Tensor) -> tuple[Tensor, ...]:
        features = self.front_end(samples[None])[0]
        frames = features.shape[2]
        # Padded here, so that the network's own test of the length isn't built into the graph.
        repeated = torch.arange((frames + STRIDE - 1) // STRIDE * STRIDE).clamp(max=frames - 1)
        bird, species = self.network(features[..., repeated])
        maps = [bird[0, :, :frames].sigmoid()]
        if self.classes:
            side = features.shape[1] // species.shape[2]
            maps.append(species[0, :, :, : (frames + side - 1) // side].softmax(0)[: self.classes])
        return tuple(maps)
