"""segnet_fast's trunk in 8-bit integers, on ONNX Runtime. It needs neither torch nor audio.

Batch norm has already measured each channel on the training data, and that sets its range.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from birdseg.models.onnx_graph import UINT8, Graph
from birdseg.models.species_heads import Heard
from birdseg.spectrogram import STRIDE, FrontEnd

# The standard deviations above its mean at which a channel saturates, from the finest level to the
# deepest. Birds fill few pixels, so the finer the map, the longer its tail.
DEVIATIONS = 16, 16, 12, 9, 8
# With a larger weight, x86 processors without VNNI overflow as they add two products.
LARGEST_WEIGHT = 63
FEATURE_UNIT, FEATURE_ZERO = 0.07, 10  # from -0.7, which is silence, to 74 dB over the noise
LOGIT_UNIT, LOGIT_ZERO = 0.08, 150  # from -12 to 8.4
BATCH_NORM_EPSILON = 1e-5
_ONE = np.float32(1)
_CORNERS = (0, 0), (0, 1), (1, 0), (1, 1)  # of a pooled square, in torch's order


class _Image(NamedTuple):
    """Bytes as (1, row, column, channel). Each stands for (byte - zero) x its channel's unit."""

    name: str
    units: np.ndarray
    zero: int = 0


class _Filter(NamedTuple):
    weight: np.ndarray  # (output, input, row, column)
    bias: np.ndarray
    units: np.ndarray  # of its outputs


class Int8Engine:
    # On either side of a window's core. Any more changes the result far less than rounding does.
    context_frames = STRIDE

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        self._arrays, self._graph = arrays, Graph()
        bird, scales = self._trunk()
        self.units = [scale.units for scale in scales]
        self._session = self._graph.session([bird, *(scale.name for scale in scales)])

    def hear(self, features: np.ndarray) -> Heard:
        return self._run(_as_bytes(features))

    def hear_power(self, power: np.ndarray, front_end: FrontEnd) -> Heard:
        """A float's first 16 bits are plenty to look its byte up by, which spares the logarithm."""
        return self._run(_bytes_by_power(front_end).take(power.view(np.uint32) >> 16))

    def _run(self, features: np.ndarray) -> Heard:
        rows, frames = features.shape
        image = np.full((rows + 4, frames + -frames % STRIDE + 4), FEATURE_ZERO, np.uint8)
        image[2:-2, 2 : frames + 2] = features
        image[2:-2, frames + 2 : -2] = image[2:-2, frames + 1, None]
        # One channel is too few for the kernels, so patches of 8 x 8 pixels become 64 channels.
        width = image.shape[1]
        shape, strides = (1, rows // 4, width // 4 - 1, 8), (0, 4 * width, 4, width)
        patches = np.ndarray(shape, np.uint64, image, 0, strides).copy().view(np.uint8)
        bird, *scales = self._session.run(None, {Graph.input: patches})
        return Heard(bird[2:-2, 2 : frames + 2], [scale[0] for scale in scales])

    def _trunk(self) -> tuple[str, list[_Image]]:
        """The steps of SegNetFast.trunk. A map that is to be pooled is kept as its four corners."""
        image = _Image(Graph.input, np.full(64, FEATURE_UNIT), FEATURE_ZERO)
        levels = ["encoder.0"], ["encoder.1.0"], *([f"encoder.{n}.{k}" for k in "01"] for n in "23")
        skips: list[tuple[Any, ...]] = []
        for level, names in enumerate(levels):
            *first, last = (self._block(name, level) for name in names)
            for block in first:
                image = self._convolved(image, block)
            # The decoder's answer is added to the skip, so the two share their units.
            answer = self._block(f"decoder.{3 - level}", level)
            units = np.maximum(last.units, answer.units)
            corners = [self._corner(image, last._replace(units=units), at) for at in _CORNERS]
            pooled = self._graph.node("Max", *corners)
            pitch = self._arrays[f"pitch.{level}"]
            skips.append((answer._replace(units=units), corners, pooled, pitch.shape[1]))
            image = self._offset(_Image(pooled, units), pitch, STRIDE // 4 >> level)
        image = self._convolved(image, self._block("bottleneck.0", -1))
        scales = [self._convolved(image, self._block("bottleneck.1", -1), time_dilation=2)]
        for answer, corners, pooled, rows in reversed(skips):
            values = self._convolved(scales[-1], answer)
            corners = self._unpooled(values.name, corners, pooled)
            if len(scales) < len(skips):  # the bird head takes the last level's corners as they are
                scales.append(self._interleaved(corners, values.units, rows))
        return self._bird(corners, values.units, rows), scales[:3]

    def _block(self, name: str, level: int) -> _Filter:
        """A ConvBlock with its batch norm folded in. Saturating at byte 0 is its ReLU."""
        parts = "0.weight", "1.weight", "1.bias", "1.running_mean", "1.running_var"
        weight, gain, shift, mean, variance = (self._arrays[f"{name}.{part}"] for part in parts)
        factor = gain / np.sqrt(variance + BATCH_NORM_EPSILON)
        top = np.maximum(shift, 0) + DEVIATIONS[level] * np.abs(gain) + 1e-3
        return _Filter(weight * factor[:, None, None, None], shift - mean * factor, top / 255)

    def _corner(self, image: _Image, block: _Filter, corner: tuple[int, int]) -> str:
        """The block's output at every other row and column, starting from `corner`."""
        row, column = corner
        if image.name != Graph.input:
            return self._convolution(image, block, 2, [1 - row, 1 - column, row, column])
        # The first block hears 6 x 6 of a patch's pixels.
        margins = (0, 0), (2 * row, 2 - 2 * row), (2 * column, 2 - 2 * column)
        weight = np.pad(block.weight[:, 0], margins).reshape(-1, 64, 1, 1)
        return self._convolution(image, block._replace(weight=weight), 1, [0] * 4)

    def _offset(self, image: _Image, pitch: np.ndarray, columns: int) -> _Image:
        steps = np.rint(pitch[..., 0].T / image.units).clip(-64, 127)[:, None]
        zero = int(max(0, -steps.min()))
        # Adding to one pixel's channels at a time is slow, so several columns go together.
        (rows, _, channels), node = steps.shape, self._graph.node
        offsets = np.tile(steps + zero, columns).astype(np.uint8)
        wide = node("Reshape", image.name, [rows, -1, columns * channels])
        as_is = _ONE, np.uint8(0)
        moved = node("QLinearAdd", wide, *as_is, offsets, *as_is, *as_is)  # it stops at 255
        return _Image(node("Reshape", moved, [1, rows, -1, channels]), image.units, zero)

    def _unpooled(self, values: str, corners: list[str], pooled: str) -> list[str]:
        """Each value is added to the first of its square's corners that holds the maximum."""
        node, sums = self._graph.node, []
        left = node("Min", values, node("Sub", np.uint8(255), pooled))  # so that no sum overflows
        for corner in corners[:-1]:
            placed = node("Mul", left, node("Cast", node("Equal", corner, pooled), to=UINT8))
            sums.append(node("Add", corner, placed))
            left = node("Sub", left, placed)
        return [*sums, node("Add", corners[-1], left)]

    def _interleaved(self, corners: list[str], units: np.ndarray, rows: int) -> _Image:
        node = self._graph.node
        upper, lower = node("Concat", *corners[:2], axis=3), node("Concat", *corners[2:], axis=3)
        both = node("Concat", upper, lower, axis=2)
        return _Image(node("Reshape", both, [1, 2 * rows, -1, len(units)]), units)

    def _bird(self, corners: list[str], units: np.ndarray, rows: int) -> str:
        """p(bird) at each pixel, with a margin of two.

        Four outputs are too few for the kernels. So it takes the 4 x 4 places where four squares
        meet, and gives the 16 pixels of the four places in their middle.
        """
        weight, bias = self._arrays["bird_head.weight"], self._arrays["bird_head.bias"]
        weights = np.zeros((2, 2, 2, 2, len(units), 4, 4))
        for row, column in _CORNERS:
            kernels = weight.reshape(2, 2, -1, 3, 3)
            weights[row, :, column, :, :, row : row + 3, column : column + 3] = kernels
        by_corner = weights.reshape(16, -1, 2, 2, 2, 2).transpose(0, 3, 5, 1, 2, 4)
        biases = np.tile(bias.reshape(2, 2), (2, 2)).ravel()
        head = _Filter(by_corner.reshape(16, -1, 2, 2), biases, np.full(16, LOGIT_UNIT))
        node = self._graph.node
        image = _Image(node("Concat", *corners, axis=3), np.tile(units, 4))
        logits = self._convolution(image, head, 1, [1] * 4, LOGIT_ZERO)
        squares = node("Transpose", node("Reshape", logits, [0, 0, 0, 4, 4]), perm=[0, 1, 3, 2, 4])
        pixels = node("Reshape", squares, [4 * rows + 4, -1])
        unit, zero = np.float32(LOGIT_UNIT), np.uint8(LOGIT_ZERO)
        return node("Sigmoid", node("DequantizeLinear", pixels, unit, zero))

    def _convolved(self, image: _Image, block: _Filter, time_dilation: int = 1) -> _Image:
        reach = block.weight.shape[-1] // 2
        pads = [reach, reach * time_dilation] * 2
        return _Image(self._convolution(image, block, 1, pads, 0, time_dilation), block.units)

    def _convolution(
        self,
        image: _Image,
        block: _Filter,
        stride: int,
        pads: list[int],
        zero: int = 0,
        time_dilation: int = 1,
    ) -> str:
        weight = block.weight * image.units[:, None, None]
        # A filter of next to no weight takes a unit at which its bias still fits in 32 bits.
        unit = np.abs(weight).max(axis=(1, 2, 3)) / LARGEST_WEIGHT
        unit = np.maximum(unit, np.abs(block.bias) * 2.0**-29 + 1e-20)
        return self._graph.node(
            "QLinearConv",
            *(image.name, _ONE, np.uint8(image.zero)),
            _rounded(weight / unit[:, None, None, None]),
            *((unit / block.units).astype(np.float32), np.int8(0), _ONE, np.uint8(zero)),
            np.rint(block.bias / unit).astype(np.int32),
            channels_last=1,
            strides=[stride, stride],
            pads=pads,
            dilations=[1, time_dilation],
        )


def _as_bytes(features: np.ndarray) -> np.ndarray:
    return np.rint(features / FEATURE_UNIT + FEATURE_ZERO).clip(0, 255).astype(np.uint8)


@cache
def _bytes_by_power(front_end: FrontEnd) -> np.ndarray:
    middles = np.arange(1 << 15, dtype=np.uint32) << 16 | 1 << 15
    largest = np.finfo(np.float32).max.view(np.uint32)
    return _as_bytes(front_end.compress(middles.clip(max=largest).view(np.float32)))


def _rounded(weight: np.ndarray) -> np.ndarray:
    """Neighbouring pixels are alike, so each kernel is rounded in a way that keeps its sum."""
    kernels = weight.reshape(-1, weight[0, 0].size if weight.shape[-1] > 1 else weight.shape[1])
    below = np.floor(kernels)
    rank = (below - kernels).argsort(axis=1).argsort(axis=1)
    raised = rank < np.rint((kernels - below).sum(axis=1, keepdims=True))
    return (below + raised).astype(np.int8).reshape(weight.shape)
