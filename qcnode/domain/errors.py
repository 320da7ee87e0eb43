"""The errors that qcnode raises on purpose. Their messages are written for its users."""


class QcnodeError(Exception):
    """The root of every error that has a message fit to show."""


class SettingsError(QcnodeError):
    """The settings cannot be used."""


class UnreadableError(QcnodeError):
    """A file is no DICOM object, or a damaged one."""


class ModelError(QcnodeError):
    """A model, or the data to train it on, is missing or does not fit."""


class PeerError(QcnodeError):
    """A DICOM peer cannot be reached, or refuses what it was asked."""


class ConflictError(QcnodeError):
    """What was asked for no longer fits the state of things."""
