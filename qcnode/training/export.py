"""Writing a trained network in the form that the node runs."""

import json
import logging
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from qcnode.inference.models import DESCRIPTION

_WORTH_HALVING = 2048


def export_network(network: torch.nn.Module, shape: tuple[int, ...], path: Path) -> None:
    """As ONNX for any number of images of `shape`. Stored in half precision, run in full."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            (torch.zeros(2, *shape),),
            input_names=["images"],
            dynamic_shapes=({0: torch.export.Dim("count")},),
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    for part in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        del part.metadata_props[:]  # tracebacks, with the paths of the machine that trained it
    for weights in graph.initializer:
        values, name = numpy_helper.to_array(weights), weights.name
        if values.dtype == np.float32 and values.size >= _WORTH_HALVING:
            weights.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            graph.node.insert(
                0, helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
            )
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)


def write_description(folder: Path, description: Mapping[str, object]) -> None:
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=2) + "\n")
