"""A model is a folder: ONNX networks, arrays and a `model.json` with its calibration."""

import json
import zlib
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from qcnode.domain.errors import ModelError
from qcnode.domain.results import ModelVersion

DESCRIPTION = "model.json"
_PACKAGE = Path(__file__).parents[1]
# A wheel has them inside the package, and a checkout beside it.
_SHIPPED = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"
# With onnxruntime-gpu in the place of onnxruntime, a GPU does the work.
_PROVIDERS = [
    one
    for one in ("CUDAExecutionProvider", "CPUExecutionProvider")
    if one in onnxruntime.get_available_providers()
]
_BATCH = 8  # keeps memory flat, and the working set in the processor's cache


class Network:
    threads = 0
    """For networks that are loaded from now on. Zero is one for each core."""

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = 3, self.threads
        # Spinning threads would take the cores from the listener and from other networks.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(path, options, _PROVIDERS)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ModelError(f"{path} is not a network that can be run") from error

    def __call__(self, images: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        batches = [
            self._session.run(None, {"images": images[start : start + _BATCH]})
            for start in range(0, len(images), _BATCH)
        ]
        return [np.concatenate(output) for output in zip(*batches, strict=True)]


class Model:
    def __init__(self, folder: Path) -> None:
        if not (folder / DESCRIPTION).is_file():
            raise ModelError(f"{folder} holds no model: it has no {DESCRIPTION}")
        self.folder = folder
        self.description: dict[str, Any] = json.loads((folder / DESCRIPTION).read_bytes())

    @cached_property
    def version(self) -> ModelVersion:
        """A checksum of its files, so that no change can keep the old version."""
        checksum = 0
        for path in sorted(self.folder.iterdir()):
            if path.suffix in (".onnx", ".npz", ".json", ".safetensors"):
                checksum = zlib.crc32(path.read_bytes(), checksum)
        return ModelVersion(self.description["name"], f"{checksum:08x}")

    @cached_property
    def networks(self) -> list[Network]:
        return list(self.named.values())

    @cached_property
    def named(self) -> dict[str, Network]:
        if not (paths := sorted(self.folder.glob("*.onnx"))):
            raise ModelError(f"{self.folder} holds no ONNX network")
        return {path.stem: Network(path) for path in paths}

    @cached_property
    def arrays(self) -> dict[str, NDArray[np.float32]]:
        with np.load(self.folder / "arrays.npz") as stored:
            return {name: stored[name].astype(np.float32) for name in stored}


class Models:
    """The shipped models, unless a site's own folder has one of the same kind."""

    def __init__(self, site_folder: Path | None = None) -> None:
        if site_folder and not site_folder.is_dir():
            raise ModelError(f"the models folder {site_folder} does not exist")
        self._site_folder = site_folder

    @property
    def kinds(self) -> list[str]:
        return sorted(folder.name for folder in _SHIPPED.iterdir() if folder.is_dir())

    def __getitem__(self, kind: str) -> Model:
        return self.own(kind) or _load(_SHIPPED / kind)

    def own(self, kind: str) -> Model | None:
        if self._site_folder and (self._site_folder / kind).is_dir():
            return _load(self._site_folder / kind)
        return None


_load = cache(Model)
