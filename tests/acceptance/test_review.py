"""A browser's way from the first login to an amended report in the archive."""

import re
from dataclasses import replace

from playwright.sync_api import expect

from qcnode.reports.reading import outline
from qcnode.simulation.dicom import write_study
from qcnode.simulation.samples import T1_BRAIN, T2_BRAIN, head, kidney_stacks, kidneys, made_up
from tests.support.images import edit, superseded, write_head
from tests.support.node import Node
from tests.support.tools import eventually
from tests.support.web import PASSWORD, browser, photograph

MARKUP = "<img src=x onerror=alert(1)>"
SETTINGS = """
    review.sample_percent = 0
    review.viewer_url = "https://viewer.invalid/?study={study_uid}"
    [[renal.protocols]]
    match = "pcasl"
    scheme = "pcasl"
    duration_s = 1.5
    delay_s = 1.5
"""
expect.set_options(timeout=30_000)


def test_from_login_to_an_amended_report(tmp_path, archive, whole_body):
    with (
        Node(tmp_path, archive.destination, settings=SETTINGS, study_seconds=2) as node,
        browser() as chromium,
    ):
        page, trouble = chromium.new_page(viewport={"width": 1366, "height": 768}), []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: trouble.append(dialog))
        page.goto(home := f"http://127.0.0.1:{node.web_port}/")
        for label, text in {"Set-up token": "wrong", "Name": "ada", "Password": PASSWORD}.items():
            page.get_by_label(re.compile(f"^{label}")).fill(text)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("token is wrong")
        photograph(page, "setup")
        for label, text in {
            "Set-up token": (node.data / "setup-token").read_text(),
            "Name": "ada",
            "Password": PASSWORD,
        }.items():
            page.get_by_label(re.compile(f"^{label}")).fill(text.strip())
        page.keyboard.press("Enter")
        expect(page.get_by_text("Nothing to review")).to_be_visible()
        photograph(page, "worklist-empty")

        knee = write_head(tmp_path / "a", head(replace(T1_BRAIN, body_part="KNEE")), "a")
        node.send(edit(knee, SeriesDescription=f"t1 {MARKUP}", PatientName="Müller^Jörg"))
        expect(page.get_by_role("heading", name="1 to review")).to_be_visible()
        page.get_by_role("link", name="Upload").click()
        page.get_by_label("Files").set_input_files(
            [*write_head(tmp_path / "b", head(T2_BRAIN), "b"), node.config]
        )
        expect(page.get_by_text("Images stored: 5")).to_be_visible()
        photograph(page, "upload")
        page.goto(home)
        expect(page.get_by_role("heading", name="2 to review")).to_be_visible()

        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_contain_text(MARKUP)
        expect(page.get_by_text("Slice 3 of 5")).to_be_visible()
        expect(page.locator(".marker")).to_have_text(["A", "P", "H", "F"])
        before = page.locator("#window").inner_text()
        page.keyboard.press("ArrowDown")
        expect(page.get_by_text("Slice 4 of 5")).to_be_visible()
        photograph(page, "series")
        page.drag_and_drop("#screen", "#screen", target_position={"x": 500, "y": 200})
        page.keyboard.press("+")
        assert page.locator("#window").inner_text().split("·") != [before.split("·")[0], " 125%"]
        expect(page.locator("#window")).to_contain_text("125%")
        page.keyboard.type(f"m{MARKUP}")
        page.keyboard.press("Enter")
        expect(page.get_by_label("Comment")).not_to_be_focused()
        page.keyboard.type("kc")
        expect(page.get_by_text("Contrast mismatch")).to_be_visible()
        page.wait_for_load_state("networkidle")

        other = page.context.browser.new_context(
            storage_state=page.context.storage_state()
        ).new_page()
        other.goto(page.url)
        page.keyboard.press("d")
        expect(page.get_by_text("Nothing to review")).to_be_visible()
        other.get_by_role("button", name="Confirm fault").click()
        expect(other.get_by_role("status")).to_contain_text("ada has given a verdict meanwhile")
        page.keyboard.press("u")
        expect(page.get_by_text("The verdict was taken back")).to_be_visible()

        eventually(lambda: node.settle().reports == 5)
        first, amended = (
            one for one in archive.objects if one.Modality == "SR" and one.PatientID.endswith("-a")
        )
        assert (amended.VerificationFlag, superseded(amended)) == (
            "VERIFIED",
            {first.SOPInstanceUID},
        )
        assert f"Review: fault confirmed. {MARKUP}" in outline(amended)
        assert [one.Modality for one in archive.objects].count("KO") == 1

        stacks = whole_body[0]
        swapped = [
            replace(stacks[6], volumes=stacks[7].volumes),
            replace(stacks[7], volumes=stacks[6].volumes),
        ]
        node.send(write_study([*stacks[:6], *swapped], made_up("body"), tmp_path / "body"))
        node.send(write_study(kidney_stacks(kidneys()[0]), made_up("renal"), tmp_path / "renal"))
        page.goto(home)
        expect(page.get_by_role("heading", name="3 to review")).to_be_visible()
        photograph(page, "worklist")
        for name, text in (("body", "Fat-water swap"), ("renal", "Uncertain measurement")):
            page.goto(home)
            page.locator("#rows").get_by_text(text).click()
            page.locator(".figures figure").first.click()
            assert eventually(lambda: page.locator(".enlarged").evaluate("one => one.naturalWidth"))
            photograph(page, name)

        page.get_by_role("link", name="Status").click()
        page.get_by_role("button", name="C-ECHO").click()
        expect(page.get_by_role("status")).to_contain_text("answers")
        archive.entity.shutdown()
        node.send(write_head(tmp_path / "c", name="c"))
        expect(page.get_by_role("button", name="Retry now")).to_be_visible()
        page.get_by_role("button", name="C-ECHO").click()
        expect(page.get_by_role("status")).to_contain_text("Cannot connect")
        photograph(page, "status")
        for path in ("audits", "account", "users", "series/999"):
            assert page.goto(home + path).status == (404 if "999" in path else 200)
            photograph(page, path.replace("/", "-"))
        page.get_by_role("button", name="Log out").click()
        expect(page.get_by_role("button", name="Log in")).to_be_visible()
        photograph(page, "login")
    assert trouble == []
    assert "Traceback" not in node.log.read_text()
