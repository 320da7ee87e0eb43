"""A quality-control node for MRI."""

__version__ = "0.1.0"
