"""Find the plants that are short of water, from Vis/NIR spectra or ordinary photos."""

import os

import lazy_loader

from turgor.core.result import Result, Views
from turgor.core.version import VERSION

__version__ = VERSION

# ONNX Runtime reads this once, on import. Set here, it also holds in worker processes.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# The names in __init__.pyi are imported on first use, so that predicting never pays for what training needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _notebook_views() -> Views:
    from turgor.show import notebook

    return notebook


Result.load_views = _notebook_views
