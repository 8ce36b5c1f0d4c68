"""Every method's record. Nothing heavy is imported here, so that the command line's help can read it.

A record names its code, which is imported on first use. That code lies in `methods` or below it, in `nets`, and never
imports this module.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from turgor.core.errors import InputError, has_extra, require_extra
from turgor.nets.catalogue import PHOTO_NETWORKS, SPECTRAL_NETWORKS

if TYPE_CHECKING:
    from turgor.core.modality import Kind
    from turgor.core.samples import Photos
    from turgor.core.task import Fit, Options, Rows, Task
    from turgor.photos.recipe import PhotoRecipe


@dataclass(frozen=True)
class Method:
    kind: "Kind"
    name: str
    code: str
    """The module, or `module:object`, that has `fit`, and for photos `recipe` and `encode`."""
    description: str
    """Completes "The method was ..." in a report."""
    options: tuple[str, ...] = ()
    """The fields of Options that it reads, besides the seed."""
    extra: str | None = None
    """The extra that training needs."""
    slow_to_train: bool = False
    """Takes hours without a GPU, so a comparison runs it only when it is named."""
    quick_to_predict: bool = False
    """An explanation of a photo can afford hundreds of predictions."""
    for_values: bool | None = None
    """Where the field has one name for predicting values and another for classes, which this is."""

    @property
    def packages(self) -> tuple[str, ...]:
        """The packages whose versions a model records, besides the core's."""
        return ("torch", "timm") if self.extra == "deep" else ()

    @property
    def frozen_features(self) -> bool:
        return self.code.startswith("turgor.methods.frozen")

    def fit(self, task: "Task") -> "Fit":
        return self._code().fit(task)

    def recipe(self, options: "Options") -> "PhotoRecipe":
        return self._code().recipe(options)

    def encode(self, photos: "Photos", options: "Options") -> "Rows":
        """Photos as `fit` takes them. It learns nothing, and so runs once for all folds."""
        return self._code().encode(photos, options)

    def _code(self) -> Any:
        return resolve_name(self.code)


_TRAINING = ("epochs", "schedule")
_PLS = ("components", "preprocessing")

REGISTRY = [
    Method(
        "spectra", "auto", "turgor.methods.stack", "a blend of kernel ridge models on several views of the spectrum"
    ),
    Method("spectra", "plsda", "turgor.methods.pls", "PLS discriminant analysis", _PLS, for_values=False),
    Method("spectra", "plsr", "turgor.methods.pls", "PLS regression", _PLS, for_values=True),
    Method("spectra", "forest", "turgor.methods.forest", "a random forest"),
    Method(
        "photos",
        "auto",
        "turgor.methods.frozen:THREE_BACKBONES",
        "a linear model on the frozen features of pretrained MobileNetV3, DINOv2 and SigLIP networks",
    ),
    Method(
        "photos",
        "fast",
        "turgor.methods.frozen:ONE_BACKBONE",
        "a linear model on the frozen features of a pretrained MobileNetV3",
        quick_to_predict=True,
    ),
]
REGISTRY += [
    Method("spectra", name, "turgor.nets.spectral", network.description, _TRAINING, extra="deep")
    for name, network in SPECTRAL_NETWORKS.items()
]
REGISTRY += [
    Method(
        "photos",
        name,
        "turgor.nets.photo",
        network.description,
        options=(*_TRAINING, "size_px", "weights", "random_start", *network.options),
        extra="deep",
        slow_to_train=True,
        quick_to_predict=network.quick_to_predict,
    )
    for name, network in PHOTO_NETWORKS.items()
]


def methods_for(kind: "Kind") -> dict[str, Method]:
    """By name. A stored model's method may be missing: another version of turgor may have trained it."""
    return {method.name: method for method in REGISTRY if method.kind == kind}


def description(kind: "Kind", name: str, is_value: bool) -> str | None:
    """What the method did; None for an unknown one. `plsda` on a value is PLS regression, and the other way round."""
    methods = methods_for(kind)
    if name not in methods:
        return None
    for method in methods.values():
        if method.code == methods[name].code and method.for_values == is_value:
            return method.description
    return methods[name].description


def default_methods(kind: "Kind", is_value: bool = False) -> list[str]:
    """Those that a comparison runs when none are named."""
    names = []
    for name, method in methods_for(kind).items():
        suits_target = method.for_values in (None, is_value)
        is_installed = method.extra is None or has_extra(method.extra)
        if suits_target and is_installed and not method.slow_to_train:
            names.append(name)
    return names


def find_method(kind: "Kind", name: str) -> Method:
    """A method that can be trained here."""
    methods = methods_for(kind)
    if name not in methods:
        raise InputError(f"There is no method {name!r} for {kind}. Choose from: {', '.join(methods)}.")
    method = methods[name]
    if method.extra:
        require_extra(method.extra, f"Training {name!r} on {kind}")
    return method


def choose_methods(kind: "Kind", names: Sequence[str], options: "Options") -> list[Method]:
    """The methods of a run. An option that none of them reads is refused, or the user would think it had an effect."""
    chosen = [find_method(kind, name) for name in names]
    read = {"method", "seed"}
    for method in chosen:
        read.update(method.options)
    for option in fields(options):
        if option.name not in read and getattr(options, option.name) != option.default:
            takers = [name for name, method in methods_for(kind).items() if option.name in method.options]
            remedy = f", or choose a method that takes it: {', '.join(takers)}" if takers else ""
            raise InputError(f"`{option.name}=` has no effect on {' or '.join(names)}. Leave it out{remedy}.")
    return chosen
