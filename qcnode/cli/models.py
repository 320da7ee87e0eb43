"""`qcnode model`."""

from typing import TYPE_CHECKING, Annotated

import typer

from qcnode.cli.options import Config, load_models, node_context
from qcnode.domain.errors import QcnodeError

if TYPE_CHECKING:
    from qcnode.inference.models import Model

_KIND = "classifier"

model = typer.Typer(
    help="Teach the classifier from verdicts, and choose its version.", no_args_is_help=True
)


@model.command()
def learn(
    install: Annotated[
        bool, typer.Option("--install", help="Install it if it is no worse.")
    ] = False,
    config: Config = None,
) -> None:
    """Retrain the heads on verdicts, and compare on other people. Exit code 1 if it is worse."""
    from qcnode.cli.printing import print_table
    from qcnode.pipeline import learning

    with node_context(config) as context:
        candidate = learning.learn(context)
    learnt, version = candidate.description["learnt"], candidate.version.version
    typer.echo(
        f"Learnt from {learnt['series']} series, "
        f"and compared on {learnt['after']['series']} of other people.\n"
    )
    print_table(
        ["", "Labels right", "False alarms", "Wrong headers caught"],
        (
            [name, f"{one['right']:.1%}", one["false_alarms"], f"{one['caught']:.1%}"]
            for name, one in (
                (f"current {learnt['from']}", learnt["before"]),
                (f"candidate {version}", learnt["after"]),
            )
        ),
    )
    if not learnt["no_worse"]:
        typer.echo("The candidate is worse, and cannot be installed.")
        raise typer.Exit(1)
    if install:
        install_version(version, config)
    else:
        typer.echo(f"The candidate is no worse. To use it: qcnode model install {version}")


@model.command("list")
def list_versions(config: Config = None) -> None:
    """Show the classifier's versions."""
    from qcnode.cli.printing import print_table

    def row(one: "Model") -> list[str]:
        learnt = one.description.get("learnt")
        origin = (
            f"{learnt['at']}, from {learnt['from']} and {learnt['series']} verdicts"
            if learnt
            else "base"
        )
        standing = "in use" if one.version == models[_KIND].version else ""
        return [
            one.version.version,
            origin,
            "worse" if learnt and not learnt["no_worse"] else standing,
        ]

    models = load_models(config)
    print_table(["Version", "Origin", ""], map(row, models.versions(_KIND)))


@model.command("install")
def install_version(version: str, config: Config = None) -> None:
    """Use this version from the next series on. Old results keep theirs."""
    load_models(config).install(_KIND, version)
    typer.echo(f"Version {version} is in use.")


@model.command()
def rollback(config: Config = None) -> None:
    """Go back to the version that the one in use was learnt from."""
    models = load_models(config)
    if not (learnt := models[_KIND].description.get("learnt")):
        raise QcnodeError("the base version is in use")
    known = [one.version.version for one in models.versions(_KIND)]
    install_version(learnt["from"] if learnt["from"] in known else known[0], config)
