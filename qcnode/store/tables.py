"""The node's state. Times are seconds since the epoch. Any change here needs a migration."""

from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Text,
    UniqueConstraint,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship


class Stage(StrEnum):
    """Where a series stands until it has a verdict."""

    RECEIVING = "receiving"
    AWAITING_STUDY = "awaiting_study"


class ReviewState(StrEnum):
    OPEN = "open"
    CONFIRMED = "confirmed"
    DISMISSED = "dismissed"


class Row(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: Text,
        float: Double,
        dict[str, Any]: JSON(none_as_null=True),
    }


class NodeRow(Row):
    __tablename__ = "node"
    device_uid: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[float]


class SegmentRow(Row):
    __tablename__ = "segments"
    name: Mapped[str] = mapped_column(primary_key=True)
    indexed_to: Mapped[int] = mapped_column(BigInteger)
    finished: Mapped[bool] = mapped_column(index=True)
    thinned: Mapped[bool] = mapped_column(default=False)
    """Some of its records have been freed."""


class Work:
    """What is due after a silence, and is done again when more images arrive."""

    id: Mapped[int] = mapped_column(primary_key=True)
    arrivals: Mapped[int] = mapped_column(default=0)
    """Counts changes to its images. Work that was begun on an older count is thrown away."""
    last_arrival_at: Mapped[float]
    due_at: Mapped[float | None] = mapped_column(index=True)
    running_on: Mapped[str | None] = mapped_column(index=True)
    crashes: Mapped[int] = mapped_column(default=0)


class StudyRow(Work, Row):
    __tablename__ = "studies"
    __table_args__ = (Index(None, "kept", "last_arrival_at"),)
    uid: Mapped[str] = mapped_column(unique=True)
    backfilled: Mapped[bool] = mapped_column(default=False)
    kept: Mapped[bool] = mapped_column(default=True)
    """False once retention has freed its images."""


class SeriesRow(Work, Row):
    __tablename__ = "series"
    __table_args__ = (
        UniqueConstraint("study_id", "uid"),
        Index(None, "scanner", "protocol", "id"),
        Index(None, "caller", "last_arrival_at"),
        # With these the worklist filters without reading the rows, which are wide.
        Index(
            "ix_series_worst", "review", "gravity", "id", "first_arrival_at", "scanner", "faults"
        ),
        Index("ix_series_latest", "first_arrival_at", "id", "review", "state", "scanner", "faults"),
    )
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    uid: Mapped[str] = mapped_column(index=True)
    caller: Mapped[str]
    scanner: Mapped[str] = mapped_column(default="")
    software: Mapped[str] = mapped_column(default="")
    protocol: Mapped[str] = mapped_column(default="")
    title: Mapped[str] = mapped_column(default="")
    patient_id: Mapped[str] = mapped_column(default="", index=True)
    patient_name: Mapped[str] = mapped_column(default="")
    accession: Mapped[str] = mapped_column(default="", index=True)
    first_arrival_at: Mapped[float]
    background: Mapped[bool] = mapped_column(default=False)
    """It waits for live work."""
    hurried: Mapped[bool] = mapped_column(default=False)
    """Someone has declared it complete."""
    sampled: Mapped[bool] = mapped_column(default=False)
    """It passed, and was drawn for review."""
    state: Mapped[str] = mapped_column(index=True)
    """A Stage or a Verdict."""
    joint: Mapped[bool] = mapped_column(default=False)
    """It is measured and reported together with others of its study."""
    result: Mapped[dict[str, Any] | None]
    """The SeriesResult of this series alone. Its report adds what was found jointly."""
    report_id: Mapped[int | None] = mapped_column(ForeignKey("reports.id"), index=True)
    latency_s: Mapped[float | None]
    """From its last image to its first report."""
    faults: Mapped[str] = mapped_column(default="")
    """The codes of its warnings and errors, each between spaces."""
    gravity: Mapped[int] = mapped_column(default=0)
    """Orders the worklist."""
    review: Mapped[str | None]
    """A ReviewState, for the one series that stands for its report on the worklist."""
    indicators: Mapped[dict[str, Any] | None]
    """The numbers that the audit follows."""

    study: Mapped[StudyRow] = relationship()


class LookRow(Row):
    """What remains of a series' pixels when its images are gone."""

    __tablename__ = "looks"
    series_id: Mapped[int] = mapped_column(ForeignKey("series.id"), primary_key=True)
    thumbnail: Mapped[bytes | None]
    encoder: Mapped[str]
    embedding: Mapped[bytes | None]


class ReferenceRow(Row):
    __tablename__ = "protocol_references"
    scanner: Mapped[str] = mapped_column(primary_key=True)
    protocol: Mapped[str] = mapped_column(primary_key=True)
    series_uid: Mapped[str]
    parameters: Mapped[dict[str, Any]]


class InstanceRow(Row):
    __tablename__ = "instances"
    id: Mapped[int] = mapped_column(BigInteger().with_variant(Integer, "sqlite"), primary_key=True)
    series_id: Mapped[int] = mapped_column(ForeignKey("series.id"), index=True)
    uid: Mapped[str] = mapped_column(index=True)
    digest: Mapped[str]
    segment: Mapped[str] = mapped_column(ForeignKey("segments.name"), index=True)
    offset: Mapped[int] = mapped_column(BigInteger)
    length: Mapped[int] = mapped_column(BigInteger)
    received_at: Mapped[float]


class ReportRow(Row):
    __tablename__ = "reports"
    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    number: Mapped[int]
    """Counts a study's reports."""
    revision: Mapped[int]
    verdict: Mapped[str]
    fingerprint: Mapped[str]
    content: Mapped[dict[str, Any]]
    """The Report as the analyses made it."""
    review: Mapped[dict[str, Any] | None]
    """The Review that this revision adds to that."""
    patient_id: Mapped[str]
    misfiled: Mapped[bool] = mapped_column(default=False, index=True)
    """Its images came again for another patient, and no administrator has dealt with it yet."""
    created_at: Mapped[float]

    objects: Mapped[list["ObjectRow"]] = relationship()


class FigureRow(Row):
    __tablename__ = "figures"
    fingerprint: Mapped[str] = mapped_column(primary_key=True)
    """Of the reports that it belongs to."""
    number: Mapped[int] = mapped_column(primary_key=True)
    caption: Mapped[str]
    legend: Mapped[dict[str, Any]]
    png: Mapped[bytes]


class ObjectRow(Row):
    """A DICOM object that the node has written."""

    __tablename__ = "objects"
    uid: Mapped[str] = mapped_column(primary_key=True)
    report_id: Mapped[int] = mapped_column(ForeignKey("reports.id"), index=True)
    kind: Mapped[str]
    class_uid: Mapped[str]
    series_uid: Mapped[str]
    path: Mapped[str | None]
    """Below the results folder. None once retention has freed the file."""

    deliveries: Mapped[list["DeliveryRow"]] = relationship(back_populates="object")


class DeliveryRow(Row):
    __tablename__ = "deliveries"
    __table_args__ = (
        UniqueConstraint("object_uid", "destination"),
        Index(None, "due_at", "destination"),
        Index(None, "ask_at", "destination"),
    )
    id: Mapped[int] = mapped_column(primary_key=True)
    object_uid: Mapped[str] = mapped_column(ForeignKey("objects.uid"))
    destination: Mapped[str]
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[float | None]
    """None once it is delivered."""
    delivered_at: Mapped[float | None]
    problem: Mapped[str | None]
    """Why the last attempt failed, or the warning that came with its success."""
    sent_as: Mapped[str | None]
    """The SOP class under which it was stored."""
    ask_at: Mapped[float | None]
    """When to ask for storage commitment, or to ask again."""
    transaction_uid: Mapped[str | None] = mapped_column(index=True)
    committed_at: Mapped[float | None]

    object: Mapped[ObjectRow] = relationship(back_populates="deliveries")


class VerdictRow(Row):
    __tablename__ = "verdicts"
    id: Mapped[int] = mapped_column(primary_key=True)
    series_id: Mapped[int] = mapped_column(ForeignKey("series.id"), index=True)
    at: Mapped[float] = mapped_column(index=True)
    reviewer: Mapped[str]
    review: Mapped[dict[str, Any] | None]
    """None for an undo."""
    faults: Mapped[str]
    """What the report was flagged for."""
    sampled: Mapped[bool]
    labels: Mapped[dict[str, Any]]
    """What it says that the pixels show, by head."""
    stands: Mapped[bool]


class WorkerRow(Row):
    __tablename__ = "workers"
    name: Mapped[str] = mapped_column(primary_key=True)
    started_at: Mapped[float]
    seen_at: Mapped[float]


class BackfillRow(Row):
    """A study that has been pulled whole."""

    __tablename__ = "backfills"
    archive: Mapped[str] = mapped_column(primary_key=True)
    study_uid: Mapped[str] = mapped_column(primary_key=True)


class UserRow(Row):
    __tablename__ = "users"
    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]
    password_hash: Mapped[str | None]


class KeyRow(Row):
    """A login or a token, of which only the digest is kept."""

    __tablename__ = "keys"
    digest: Mapped[str] = mapped_column(primary_key=True)
    user: Mapped[str] = mapped_column(ForeignKey("users.name", ondelete="CASCADE"), index=True)
    label: Mapped[str | None]
    """A token has one, and a login has none."""
    expires_at: Mapped[float]


class AccessRow(Row):
    __tablename__ = "accesses"
    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[float]
    user: Mapped[str]
    address: Mapped[str]
    action: Mapped[str]
    series_id: Mapped[int | None]


class DayRow(Row):
    """A day's indicators, summed up for each scanner and protocol."""

    __tablename__ = "days"
    date: Mapped[str] = mapped_column(primary_key=True)
    summary: Mapped[bytes]


class AuditRow(Row):
    __tablename__ = "audits"
    date: Mapped[str] = mapped_column(primary_key=True)
    claimed_at: Mapped[float | None]
    """By the worker that is making or sending it."""
    headline: Mapped[str | None]
    """None until it is made."""
    unsent: Mapped[str]
    """The ways by which it has yet to go out."""
    problem: Mapped[str | None]
