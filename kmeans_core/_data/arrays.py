"""NumPy arrays and tensors in the dtypes that the kernels read."""

import sys
from typing import Any

import numpy as np

from kmeans_core._backend import kernels
from kmeans_core._typing import Indices

FLOAT32, FLOAT64, BFLOAT16 = np.dtype(np.float32), np.dtype(np.float64), kernels.BFLOAT16_DTYPE
DLPACK_HOST_DEVICES = (1, 3)  # plain and pinned memory


class SideBySide:
    """Matrices with the same rows, such as a frame's columns, as one that is never joined."""

    def __init__(self, matrices: list[np.ndarray]) -> None:
        self.matrices = matrices
        self.shape = len(matrices[0]), sum(matrix.shape[1] for matrix in matrices)
        self.dtype = np.result_type(*{matrix.dtype for matrix in matrices})

    def __getitem__(self, rows: Indices | slice) -> np.ndarray:
        return np.hstack([matrix[rows] for matrix in self.matrices], dtype=self.dtype)


def is_readable(dtype: np.dtype) -> bool:
    return (dtype.kind in "fiub" and dtype.isbuiltin != 2) or dtype == BFLOAT16


def result_dtype(values: Any) -> np.dtype:
    """Of centres and distances: native float32 stays, and all else gives float64."""
    return FLOAT32 if values.dtype == FLOAT32 else FLOAT64


def packed(values: np.ndarray, dtype: Any = None) -> np.ndarray:
    """The values in C order, aligned and native. They are copied only if need be."""
    return np.require(values, dtype or values.dtype.newbyteorder("="), ["C", "A"])


def plain(values: Any) -> Any:
    """The values in a dtype that NumPy can compute with."""
    if values.dtype != BFLOAT16:
        return values
    return (values.view(np.uint16).astype(np.uint32) << 16).view(np.float32)


def is_tensor(X: Any) -> bool:
    return hasattr(type(X), "__dlpack_device__") and not isinstance(X, np.ndarray)


def _is_array_subclass(X: Any) -> bool:
    return isinstance(X, np.ndarray) and type(X) is not np.ndarray


def advice_for(name: str) -> str:
    """What to do about missing values in the input of this name."""
    advice = "Fill in or drop the missing values"
    if "X" not in name:
        return f"{advice}."
    return f'{advice}, or use missing="ignore" with KMeans, k_means, assign or choose_k.'


def as_array(X: Any, name: str, missing: bool = False) -> np.ndarray:
    """An array over the caller's own memory, where X has any.

    With `missing`, masked cells become NaN in a copy.
    """
    if is_tensor(X):
        X = _on_host(X, name)
    if isinstance(X, list | tuple) and len(X) and (is_tensor(X[0]) or _is_array_subclass(X[0])):
        return np.array([as_array(row, f"Row {i} of {name}", missing) for i, row in enumerate(X)])
    values = np.asanyarray(X)
    if type(values) is not np.ndarray and np.ma.is_masked(values):
        if not missing or values.dtype.kind not in "fiub":
            row = np.argwhere(np.atleast_1d(values.mask))[0][0]
            raise ValueError(f"{name} has masked cells, the first in row {row}. {advice_for(name)}")
        values = np.where(values.mask, np.float32("nan"), values.data.astype(result_dtype(values)))
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}.")
    return (
        np.asarray(values).view(BFLOAT16) if values.dtype.name == "bfloat16" else np.asarray(values)
    )


def _on_host(tensor: Any, name: str) -> Any:
    torch = sys.modules.get("torch")
    is_torch = torch is not None and isinstance(tensor, torch.Tensor)
    if not (tensor.is_cpu if is_torch else tensor.__dlpack_device__()[0] in DLPACK_HOST_DEVICES):
        raise ValueError(f"{name} is not in the CPU's memory. Move it there, as with {name}.cpu().")
    if torch is None or not is_torch:
        return tensor
    if tensor.layout != torch.strided:
        raise ValueError(
            f"{name} is a sparse tensor. Pass a SciPy sparse matrix or a dense tensor."
        )
    if tensor.is_floating_point() and tensor.element_size() == 1:
        tensor = tensor.to(torch.bfloat16)  # which holds every 8-bit float
    if tensor.dtype == torch.bfloat16:
        return tensor.detach().resolve_neg().view(torch.int16).numpy().view(BFLOAT16)
    return tensor.numpy(force=True)
