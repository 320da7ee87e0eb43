"""`qcnode user`: accounts from the shell, also when no one can log in."""

from typing import Annotated

import typer

from qcnode.cli.options import Config, node_context
from qcnode.domain.vocabulary import Privilege

user = typer.Typer(help="Manage the web application's users.", no_args_is_help=True)


@user.command("set")
def set_user(
    name: str,
    role: Annotated[Privilege | None, typer.Option(help="[default: as it is, or viewer]")] = None,
    password: Annotated[bool, typer.Option(help="Ask for a new password.")] = True,
    config: Config = None,
) -> None:
    """Add a user, or change one's role or password."""
    from qcnode.store import accounts

    name = accounts.user_name(name)
    secret = password and accounts.hashed(
        typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    )
    with node_context(config, create=True) as context, context.database.write() as session:
        accounts.set_user(session, name, role, secret or None)


@user.command()
def token(
    name: str,
    days: Annotated[int, typer.Option(min=1, help="How long it lasts.")] = 365,
    config: Config = None,
) -> None:
    """Print a new token that acts as this user."""
    from qcnode.store import accounts

    with node_context(config) as context, context.database.write() as session:
        secret = accounts.new_key(
            session, accounts.user_name(name), context.now(), 86_400 * days, "From the shell"
        )
    typer.echo(secret)
