"""A fitted model as ONNX operators, for skl2onnx. Distances are taken in float64."""

from functools import partial
from typing import Any

import numpy as np
from onnx import TensorProto
from skl2onnx.algebra import onnx_ops
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType, Int64TensorType

from kmeans_core._metrics import Metric
from kmeans_core._typing import Floats


def set_shapes(n_clusters: int, operator: Any) -> None:
    (rows,), (labels, distances) = operator.inputs, operator.outputs
    n_rows = rows.get_first_dimension()
    float_type = FloatTensorType if isinstance(rows.type, FloatTensorType) else DoubleTensorType
    labels.type, distances.type = Int64TensorType([n_rows]), float_type([n_rows, n_clusters])


def convert(centers: Floats, metric: Metric, scope: Any, operator: Any, container: Any) -> None:
    """Add the nodes that give `predict` and `transform`."""

    def node(name: str, *inputs: Any, **attributes: Any) -> Any:
        make = getattr(onnx_ops, f"Onnx{name}")
        return make(*inputs, op_version=container.target_opset, **attributes)

    squared_norms = partial(node, "ReduceSumSquareApi18", axes=[1], keepdims=1)
    rows, centers = node("Cast", operator.inputs[0], to=TensorProto.DOUBLE), centers.astype(float)
    if metric.unit_rows:
        lengths = node("Max", node("Sqrt", squared_norms(rows)), np.array([np.finfo(float).tiny]))
        cosines = node("MatMul", node("Div", rows, lengths), metric.project(centers).T.copy())
        distances = ranked = node("Max", node("Sub", np.ones(1), cosines), np.zeros(1))
    else:
        # About a middling origin, so that an offset cancels no digits.
        origin = np.sort(centers, axis=0)[len(centers) // 2]
        rows, centers = node("Sub", rows, origin), centers - origin
        ranked = node(
            "Add", node("MatMul", rows, -2 * centers.T.copy()), np.square(centers).sum(axis=1)
        )
        distances = node("Sqrt", node("Max", node("Add", ranked, squared_norms(rows)), np.zeros(1)))
    labels_out, distances_out = operator.outputs
    is_single = isinstance(distances_out.type, FloatTensorType)
    to = TensorProto.FLOAT if is_single else TensorProto.DOUBLE
    node("ArgMin", ranked, axis=1, keepdims=0, output_names=[labels_out]).add_to(scope, container)
    node("Cast", distances, to=to, output_names=[distances_out]).add_to(scope, container)
