"""What a row of a manifest of pictures says, for every model that learns from one."""

from collections.abc import Mapping


def is_open(row: Mapping[str, str]) -> bool:
    """Slices under any other licence may be scored on, but no weights may inherit it."""
    return row.get("licence_class", "open").lower() == "open"


def is_mr(row: Mapping[str, str]) -> bool:
    return (row.get("modality") or "MR").upper() in ("MR", "MRI")
