"""The table of methods. Adding one takes a file and a row here.

A method's module has `fit(task: Task) -> Fit`. One for photos also has `recipe(options) -> PhotoRecipe` and
`encode(photos, options) -> Rows`, which learns nothing and so runs once for all folds.
"""

from importlib import import_module
from types import ModuleType

from turgor.core.errors import InputError, require_extra
from turgor.core.modality import Kind

# name: (module, the extra that training needs)
METHODS: dict[Kind, dict[str, tuple[str, str | None]]] = {
    "spectra": {
        "auto": ("stack", None),
        "plsda": ("pls", None),
        "forest": ("forest", None),
        "cnn": ("spectral_net", "deep"),
        "sp-net": ("spectral_net", "deep"),
    },
    "photos": {
        "auto": ("frozen", None),
        "fast": ("frozen", None),
        "hortnet417": ("photo_net", "deep"),
        "nasnet-mobile": ("photo_net", "deep"),
        "resnet50": ("photo_net", "deep"),
        "xception": ("photo_net", "deep"),
        "shufflenet": ("photo_net", "deep"),
        "squeezenet": ("photo_net", "deep"),
        "googlenet": ("photo_net", "deep"),
        "mobilenetv2": ("photo_net", "deep"),
    },
}


def find_method(kind: Kind, name: str) -> ModuleType:
    if name not in METHODS[kind]:
        raise InputError(f"There is no method {name!r} for {kind}. Choose from: {', '.join(METHODS[kind])}.")
    module, extra = METHODS[kind][name]
    if extra:
        require_extra(extra, f"Training {name!r} on {kind}")
    return import_module(f"turgor.methods.{module}")
