"""Images over HTTP: a file or a zip from the browser, and STOW-RS (PS3.18, 10.5)."""

from collections.abc import AsyncIterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Annotated

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydicom import Dataset
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from qcnode.imaging.archives import MAX_MEMBERS
from qcnode.pipeline.intake import Taken, take_files, take_upload
from qcnode.reports.envelope import item
from qcnode.review.access import Reviewer
from qcnode.store.files import make_folder

router = APIRouter(tags=["upload"])

_CANNOT_UNDERSTAND = 0xC000


async def _scratch(visitor: Reviewer, request: Request) -> AsyncIterator[Path]:
    """On the data folder's disk, which is the one that is watched and kept private."""
    context = visitor.context
    needed = 2 * int(request.headers.get("content-length", 0))
    if context.spool.free_bytes < context.settings.storage.refuse_below_gb * 1e9 + needed:
        raise HTTPException(507, "the node's disk is too full")
    make_folder(folder := context.settings.data_dir / "uploads")
    with TemporaryDirectory(dir=folder) as scratch:
        yield Path(scratch)


Scratch = Annotated[Path, Depends(_scratch)]


@router.post("/api/upload")
async def upload(request: Request, visitor: Reviewer, scratch: Scratch) -> Taken:
    """The body is one DICOM file, or a zip of them."""
    with (path := scratch / "upload").open("wb") as file:
        async for chunk in request.stream():
            file.write(chunk)
    context = visitor.context
    await run_in_threadpool(visitor.note_look, "uploaded images")
    return await run_in_threadpool(
        take_upload, context.spool, "UPLOAD", path, context.settings.web.upload_mb << 20
    )


@router.post("/dicomweb/studies")
async def store_instances(request: Request, visitor: Reviewer, scratch: Scratch) -> JSONResponse:
    kind, options = parse_options_header(request.headers.get("content-type"))
    dicom = options.get(b"type", b"application/dicom").lower() == b"application/dicom"
    if kind.lower() != b"multipart/related" or not options.get(b"boundary") or not dicom:
        raise HTTPException(415, 'the body must be multipart/related; type="application/dicom"')
    parts = await _split(request, options[b"boundary"], scratch)
    taken = await run_in_threadpool(
        take_files, visitor.context.spool, "STOW", dict.fromkeys(parts, "")
    )
    answer = Dataset()
    answer.ReferencedSOPSequence = [
        item(ReferencedSOPClassUID=one.class_uid, ReferencedSOPInstanceUID=one.instance_uid)
        for one in taken.stored
    ]
    if taken.refused:  # they have no UIDs to be listed under
        answer.OtherFailuresSequence = [
            item(FailureReason=_CANNOT_UNDERSTAND) for _ in taken.refused
        ]
    status = (202 if taken.refused else 200) if taken.stored else 409
    return JSONResponse(answer.to_json_dict(), status, media_type="application/dicom+json")


async def _split(request: Request, boundary: bytes, folder: Path) -> list[Path]:
    files: list[IO[bytes]] = []
    ended = []
    with ExitStack() as current:

        def begin() -> None:
            if len(files) == MAX_MEMBERS:
                raise HTTPException(413, f"it has more than {MAX_MEMBERS} parts")
            current.close()
            files.append(current.enter_context((folder / str(len(files))).open("wb")))

        def write(data: bytes, start: int, end: int) -> None:
            files[-1].write(data[start:end])

        parser = MultipartParser(
            boundary,
            {"on_part_begin": begin, "on_part_data": write, "on_end": lambda: ended.append(True)},
        )
        try:
            async for chunk in request.stream():
                parser.write(chunk)
        except FormParserError:
            ended.clear()
    if not ended:
        raise HTTPException(400, "the multipart body is malformed or cut short")
    return [Path(file.name) for file in files]
