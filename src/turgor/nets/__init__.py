"""Everything that imports torch. The names here load on first use, and need the `deep` extra."""

from importlib import import_module
from typing import Any

from turgor.core.errors import require_extra

_MODULE_OF = {"HortNet417": "hortnet", "SPNet": "spnet", "ShallowCNN": "spnet", "rebuild": "photo"}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'turgor.nets' has no attribute {name!r}")
    require_extra("deep", f"turgor.nets.{name}")
    return getattr(import_module(f"turgor.nets.{_MODULE_OF[name]}"), name)
