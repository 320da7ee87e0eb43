"""A model is a folder: ONNX networks, arrays and a `model.json` with its calibration."""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from qcnode.domain.errors import ModelError
from qcnode.domain.results import ModelVersion

DESCRIPTION = "model.json"
_INSTALLED = "installed"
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

T = TypeVar("T")
U = TypeVar("U")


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


def side_by_side(work: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """Two at a time, so that one's arithmetic in NumPy fills the cores that the other leaves."""
    with ThreadPoolExecutor(1 if Network.threads == 1 else 2) as pool:
        yield from pool.map(work, items)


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
    def encoder(self) -> str:
        """A checksum of its encoder alone. Embeddings compare only within one."""
        return f"{zlib.crc32((self.folder / 'encoder.onnx').read_bytes()):08x}"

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
    """Of each kind: the installed version learnt from verdicts, else the site's, else ours."""

    def __init__(self, site_folder: Path | None = None, learnt_folder: Path | None = None) -> None:
        if site_folder and not site_folder.is_dir():
            raise ModelError(f"the models folder {site_folder} does not exist")
        self._site_folder, self._learnt_folder = site_folder, learnt_folder

    @property
    def kinds(self) -> list[str]:
        return sorted(folder.name for folder in _SHIPPED.iterdir() if folder.is_dir())

    def __getitem__(self, kind: str) -> Model:
        if self._learnt_folder and (link := self._learnt_folder / kind / _INSTALLED).exists():
            return _load(link.with_name(link.read_text()))
        return self.base(kind)

    def base(self, kind: str) -> Model:
        return self.own(kind) or _load(_SHIPPED / kind)

    def own(self, kind: str) -> Model | None:
        if self._site_folder and (self._site_folder / kind).is_dir():
            return _load(self._site_folder / kind)
        return None

    def versions(self, kind: str) -> list[Model]:
        """The base, and then those learnt, oldest first."""
        folders = self._learnt_folder.glob(f"{kind}/*/{DESCRIPTION}") if self._learnt_folder else ()
        learnt = [Model(path.parent) for path in folders]
        return [self.base(kind), *sorted(learnt, key=lambda one: one.description["learnt"]["at"])]

    def install(self, kind: str, version: str) -> None:
        """Running workers take it up with their next series."""
        chosen = next((one for one in self.versions(kind) if one.version.version == version), None)
        if chosen is None or self._learnt_folder is None:
            raise ModelError(f"there is no version {version}")
        link = self._learnt_folder / kind / _INSTALLED
        if chosen.folder.parent != link.parent:
            link.unlink(missing_ok=True)
        elif not chosen.description["learnt"]["no_worse"]:
            raise ModelError(f"{version} did worse than the version that it was learnt from")
        else:
            link.with_suffix(".part").write_text(version)
            link.with_suffix(".part").replace(link)


_load = lru_cache(maxsize=8)(Model)
