"""The model file: a zip of manifest.json, model.onnx and arrays.safetensors. Nothing in it is run as Python."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from google.protobuf.message import DecodeError
from pydantic import TypeAdapter, ValidationError

from turgor.core.calibration import ClassCalibration
from turgor.core.errors import InputError
from turgor.core.target import Target
from turgor.model.manifest import Manifest
from turgor.model.migrations import migrate, migrate_arrays
from turgor.model.network import check_network

FORMAT_VERSION = 3
MAX_BYTES = {"manifest.json": 20 * 10**6, "model.onnx": 10**9, "arrays.safetensors": 10**9}
MAX_EXPANSION = 100
# Far from overflowing, whatever float32 score it is multiplied by.
_MAX_COEFFICIENT = 1e100
_DAMAGE = (
    ValueError,
    KeyError,
    TypeError,
    EOFError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
    DecodeError,
    safetensors.SafetensorError,
)
_manifest = TypeAdapter(Manifest)
# Unlike the standard parser, it refuses half a surrogate pair, which no output could encode.
_fields = TypeAdapter(dict[str, Any])


def write(path: Path, manifest: Manifest, graph: bytes, arrays: dict[str, np.ndarray]) -> None:
    fields = {"format_version": FORMAT_VERSION, **_manifest.dump_python(manifest, mode="json")}
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps(fields, ensure_ascii=False, indent=1), zipfile.ZIP_DEFLATED)
        # Weights barely compress, and inflating them would slow every start.
        archive.writestr("model.onnx", graph)
        contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        archive.writestr("arrays.safetensors", safetensors.numpy.save(contiguous))


def read(path: Path) -> tuple[Manifest, bytes, dict[str, np.ndarray]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_EXPANSION * path.stat().st_size:
                raise ValueError(f"it unpacks to over the limit of {MAX_EXPANSION} times its size")
            fields = _fields.validate_json(_member(archive, "manifest.json"))
            if fields["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {fields['format_version']}, from a newer turgor; "
                    f"this one reads up to version {FORMAT_VERSION}. Upgrade turgor."
                )
            manifest = _manifest.validate_python(migrate(fields))
            if not _is_consistent(manifest):
                raise ValueError("its manifest contradicts itself")
            graph = _member(archive, "model.onnx")
            check_network(graph)
            arrays = safetensors.numpy.load(_member(archive, "arrays.safetensors"))
            return manifest, graph, migrate_arrays(arrays)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Can't read the model {path}: {error.strerror or error}. Check its name.") from error
    except _DAMAGE as error:
        cause = "its manifest has wrong or missing fields" if isinstance(error, ValidationError) else error
        raise InputError(f"{path} is damaged or not a turgor model ({cause}). Copy or train it again.") from error


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    entry = archive.getinfo(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} has an unknown compression")
    if entry.file_size > MAX_BYTES[name]:
        raise ValueError(f"{name} is over the limit of {MAX_BYTES[name] // 10**6} MB")
    with archive.open(entry) as member:
        return member.read(entry.file_size + 1)


def _is_consistent(manifest: Manifest) -> bool:
    calibration, target = manifest.calibration, manifest.target
    if not manifest.modality.is_sound(manifest.recipe):
        return False
    if manifest.value_range and not -np.inf < manifest.value_range[0] <= manifest.value_range[1] < np.inf:
        return False
    if isinstance(calibration, ClassCalibration):
        return _fits_classes(calibration, target)
    if calibration.least is not None and not 0 < calibration.least < _MAX_COEFFICIENT:
        return False
    return target.is_value and not target.classes and 0 <= calibration.margin < _MAX_COEFFICIENT


def _fits_classes(calibration: ClassCalibration, target: Target) -> bool:
    if target.is_value or len(set(target.classes)) != target.width or len(calibration.weights) != target.width:
        return False
    for numbers in (*calibration.weights, calibration.biases, calibration.decision_weights, calibration.floors):
        if len(numbers) != target.width or not all(abs(number) < _MAX_COEFFICIENT for number in numbers):
            return False
    return min(calibration.decision_weights) > 0
