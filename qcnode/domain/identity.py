"""How qcnode names itself and its objects to other DICOM systems."""

import uuid

from qcnode import __version__

PRODUCT = "qcnode"
_NAMESPACE = uuid.UUID("7f0c1d0e-5b0a-4c57-9a53-2f6f3f0b8a11")


def derived_uid(*parts: object) -> str:
    """The same UID for the same parts, from which they cannot be read back."""
    return f"2.25.{uuid.uuid5(_NAMESPACE, '|'.join(map(str, parts))).int}"


def random_uid() -> str:
    return f"2.25.{uuid.uuid4().int}"


IMPLEMENTATION_UID = derived_uid("implementation")
IMPLEMENTATION_NAME = f"QCNODE_{__version__}"
