"""The web application on a real port, and clients of it."""

import os
from contextlib import contextmanager

import requests

from qcnode.domain.vocabulary import Privilege
from qcnode.store import accounts
from tests.support.tools import tool

PASSWORD = "a password of some length"


class Client(requests.Session):
    def __init__(self, port, token=None, scheme="http"):
        super().__init__()
        self.base, self.trust_env = f"{scheme}://127.0.0.1:{port}", False
        if token:
            self.headers["Authorization"] = f"Bearer {token}"

    def request(self, method, url, **options):
        return super().request(method, self.base + url, timeout=120, **options)


def token_for(context, name, role="reviewer"):
    with context.database.write() as session:
        accounts.set_user(session, name, Privilege(role), None)
        return accounts.new_key(session, name, context.now(), 1e8, "test")


@contextmanager
def browser():
    from playwright.sync_api import sync_playwright  # noqa: PLC0415

    quiet = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=tool("chromium"), args=quiet)
        yield chromium
        chromium.close()


def photograph(page, name):
    """With QCNODE_SCREENSHOTS set to a folder, for a person to look at."""
    if folder := os.environ.get("QCNODE_SCREENSHOTS"):
        page.wait_for_load_state("networkidle")
        page.screenshot(path=f"{folder}/{name}.png")
