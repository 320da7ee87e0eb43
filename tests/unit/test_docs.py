"""The manual against the code."""

import re
import typing

import pytest
from pydantic import BaseModel
from typer.main import get_command

from docs import conformance
from qcnode.cli import app
from qcnode.domain.results import Fault
from qcnode.settings import Settings, load_settings
from tests.support.tools import ROOT, run, tool

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("models/*/*.md")]


def test_the_conformance_tables_are_current():
    assert conformance.PAGE.read_text() == conformance.page()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings
            ]


def keys(kind):
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return {
            key
            for name, field in kind.model_fields.items()
            for key in (name, *keys(field.annotation))
        }
    return {key for one in typing.get_args(kind) for key in keys(one)}


def test_every_setting_finding_and_command_is_described():
    def words(*pages):
        return set(
            re.findall(r"\w+", "".join((ROOT / "docs" / f"{one}.md").read_text() for one in pages))
        )

    assert keys(Settings) - words("settings", "findings", "renal") == set()
    assert set(Fault) - words("findings") == set()
    assert get_command(app).commands.keys() - words("commands") == set()


def test_the_shipped_settings_and_alert_rules_are_valid():
    assert load_settings(ROOT / "config.toml").model_dump(
        exclude={"data_dir"}
    ) == Settings().model_dump(exclude={"data_dir"})
    assert load_settings(ROOT / "deploy/config.toml").destinations[0].commitment
    assert run(tool("promtool"), "check", "rules", ROOT / "deploy/alerts.yml").returncode == 0
