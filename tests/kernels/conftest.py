from importlib import import_module

import pytest

from kmeans_core._backend import USABLE_INSTRUCTION_SETS


@pytest.fixture(params=USABLE_INSTRUCTION_SETS)
def kernels(request):
    """Each build of the kernels that this CPU can run."""
    return import_module(f"kmeans_core._kernels_{request.param}")
