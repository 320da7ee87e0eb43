"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Config = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="FILE", help="Settings. [default: config.toml, if there is one]"
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Paths = Annotated[
    list[Path],
    typer.Argument(metavar="PATH...", help="DICOM files, or folders to search for them."),
]
