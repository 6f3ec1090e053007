"""Writing an ONNX graph node by node, and running it on one thread of ONNX Runtime."""

import os
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

import numpy as np

from birdseg.errors import engine_faults

# ONNX Runtime reports its use to Microsoft, unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

OPSET = 18
_CONTRIBUTED = "QLinearConv", "QLinearAdd"  # ONNX Runtime's own, which take channels last


def _protobuf_classes() -> Any:
    """They alone, as importing all of onnx takes longer than analysing five minutes of audio."""
    package = find_spec("onnx")
    spec = package and PathFinder.find_spec("onnx_ml_pb2", package.submodule_search_locations)
    assert spec and spec.loader
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


_proto = _protobuf_classes()
UINT8 = _proto.TensorProto.UINT8
_TYPES = {"float32": "FLOAT", "uint8": "UINT8", "int8": "INT8", "int32": "INT32", "int64": "INT64"}


class Graph:
    """It has one input, of bytes. Values are known by their names."""

    input = "input"

    def __init__(self) -> None:
        self._nodes: list[dict[str, Any]] = []
        self._constants: list[dict[str, Any]] = []

    def node(self, operator: str, *inputs: Any, **attributes: int | list[int]) -> str:
        """An input is a value's name, or a constant."""
        name = f"{operator}{len(self._nodes)}"
        self._nodes.append(
            {
                "name": name,
                "op_type": operator,
                "domain": "com.microsoft" if operator in _CONTRIBUTED else "",
                "input": [i if isinstance(i, str) else self._constant(i) for i in inputs],
                "output": [name],
                "attribute": [
                    {"name": key, "type": "INT", "i": value}
                    if isinstance(value, int)
                    else {"name": key, "type": "INTS", "ints": value}
                    for key, value in attributes.items()
                ],
            }
        )
        return name

    def session(self, outputs: list[str]) -> onnxruntime.InferenceSession:
        graph = {
            "name": "birdseg",
            "node": self._nodes,
            "initializer": self._constants,
            "input": [{"name": self.input, "type": {"tensor_type": {"elem_type": UINT8}}}],
            "output": [{"name": name} for name in outputs],
        }
        opsets = [{"version": OPSET}, {"domain": "com.microsoft", "version": 1}]
        model = _proto.ModelProto(ir_version=9, opset_import=opsets, graph=graph)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False  # it would keep a plan for every length of window
        providers = ["CPUExecutionProvider"]
        with engine_faults(Exception):  # its errors have no class in common
            return onnxruntime.InferenceSession(model.SerializeToString(), options, providers)

    def _constant(self, value: Any) -> str:
        array, name = np.asarray(value), f"constant{len(self._constants)}"
        kind = _proto.TensorProto.DataType.Value(_TYPES[array.dtype.name])
        self._constants.append(
            {"name": name, "dims": array.shape, "data_type": kind, "raw_data": array.tobytes()}
        )
        return name
