"""The node's state. Times are seconds since the epoch. Any change here needs a migration."""

from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, MetaData, Text, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship


class Stage(StrEnum):
    """Where a series stands until it has a verdict."""

    RECEIVING = "receiving"
    AWAITING_STUDY = "awaiting_study"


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


class SegmentRow(Row):
    __tablename__ = "segments"
    name: Mapped[str] = mapped_column(primary_key=True)
    indexed_to: Mapped[int] = mapped_column(BigInteger)
    finished: Mapped[bool]


class Work:
    """What is due after a silence, and is done again when more images arrive."""

    id: Mapped[int] = mapped_column(primary_key=True)
    arrivals: Mapped[int] = mapped_column(default=0)
    """Counts changes to its images. Work that was begun on an older count is thrown away."""
    last_arrival_at: Mapped[float]
    due_at: Mapped[float | None] = mapped_column(index=True)
    running: Mapped[bool] = mapped_column(default=False)
    crashes: Mapped[int] = mapped_column(default=0)


class StudyRow(Work, Row):
    __tablename__ = "studies"
    uid: Mapped[str] = mapped_column(unique=True)


class SeriesRow(Work, Row):
    __tablename__ = "series"
    __table_args__ = (UniqueConstraint("study_id", "uid"), Index(None, "scanner", "protocol", "id"))
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    uid: Mapped[str]
    caller: Mapped[str]
    scanner: Mapped[str] = mapped_column(default="")
    software: Mapped[str] = mapped_column(default="")
    protocol: Mapped[str] = mapped_column(default="")
    first_arrival_at: Mapped[float]
    state: Mapped[str] = mapped_column(index=True)
    """A Stage or a Verdict."""
    joint: Mapped[bool] = mapped_column(default=False)
    """It is measured and reported together with others of its study."""
    result: Mapped[dict[str, Any] | None]
    """The SeriesResult of this series alone. Its report adds what was found jointly."""
    report_id: Mapped[int | None] = mapped_column(ForeignKey("reports.id"))

    study: Mapped[StudyRow] = relationship()


class ReferenceRow(Row):
    __tablename__ = "protocol_references"
    scanner: Mapped[str] = mapped_column(primary_key=True)
    protocol: Mapped[str] = mapped_column(primary_key=True)
    series_uid: Mapped[str]
    parameters: Mapped[dict[str, Any]]


class InstanceRow(Row):
    __tablename__ = "instances"
    id: Mapped[int] = mapped_column(primary_key=True)
    series_id: Mapped[int] = mapped_column(ForeignKey("series.id"), index=True)
    uid: Mapped[str] = mapped_column(index=True)
    digest: Mapped[str]
    segment: Mapped[str] = mapped_column(ForeignKey("segments.name"))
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
    created_at: Mapped[float]

    objects: Mapped[list["ObjectRow"]] = relationship()


class ObjectRow(Row):
    """A DICOM object that the node has written."""

    __tablename__ = "objects"
    uid: Mapped[str] = mapped_column(primary_key=True)
    report_id: Mapped[int] = mapped_column(ForeignKey("reports.id"), index=True)
    modality: Mapped[str]
    class_uid: Mapped[str]
    series_uid: Mapped[str]
    path: Mapped[str]
    """Below the results folder."""

    deliveries: Mapped[list["DeliveryRow"]] = relationship(back_populates="object")


class DeliveryRow(Row):
    __tablename__ = "deliveries"
    __table_args__ = (
        UniqueConstraint("object_uid", "destination"),
        Index(None, "due_at", "destination"),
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

    object: Mapped[ObjectRow] = relationship(back_populates="deliveries")
