"""`autoens ui`, in a real browser."""

import os
import re
import shutil
import socket
import sqlite3
import subprocess
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright
from rig import AUTOENS, autoens, eventually, serving

from autoens import load

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = "gpu quic background-networking component-update sync"


@pytest.fixture
def page(ui):
    """A page that may ask for nothing but the UI."""
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=30_000)
    refused = []
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{feature}" for feature in QUIET.split())]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        context = browser.new_context(viewport={"width": 1600, "height": 900})
        context.route(
            lambda url: url.startswith("http") and not url.startswith(ui.address),
            lambda route: (refused.append(route.request.url), route.abort()),
        )
        yield context.new_page()
        browser.close()
    assert not refused


def test_two_fits_are_compared_and_a_report_is_a_click_away(project, ui, page, tmp_path):
    names = [load(project.folder / result["model"]).summary.name for result in project.results]
    page.goto(ui.link)
    expect(page.get_by_role("columnheader").get_by_text("score", exact=True)).to_be_visible()
    for name in names:
        page.get_by_role("row").filter(has_text=name).get_by_role("checkbox", name="row selection").check()
    page.screenshot(path=tmp_path / "runs.png")

    page.get_by_role("button", name="Compare", exact=True).click()
    expect(page.get_by_text("Comparing 2 Runs").first).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="fingerprint").get_by_role("cell")).to_have_count(2)
    expect(page.get_by_role("link", name="score_low")).to_be_visible()
    page.screenshot(path=tmp_path / "comparison.png")

    page.get_by_role("link", name=project.results[0]["run_id"]).first.click()
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Report").click()
    expect(opened.value.frame_locator("iframe").locator("h1")).to_contain_text(re.compile(r"\w"))
    page.screenshot(path=tmp_path / "run.png")
    opened.value.screenshot(path=tmp_path / "report.png")


def refusal(process):
    [line] = process.communicate()[1].splitlines()
    assert process.returncode == 2
    return line


def test_a_folder_with_no_runs_is_refused(folder):
    assert "no runs here" in refusal(autoens(folder, "ui"))
    assert not list(folder.iterdir())


def test_a_port_in_use_is_refused(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in refusal(autoens(project.folder, "ui", "--port", port))


def test_an_old_store_is_never_migrated(folder):
    with closing(sqlite3.connect(store := folder / "old.db")) as database:
        database.executescript("CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES ('0')")
    before, environment = store.read_bytes(), os.environ | {"MLFLOW_TRACKING_URI": f"sqlite:///{store}?timeout=5"}
    done = subprocess.run([AUTOENS, "ui"], env=environment, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and "another version of MLflow" in done.stderr
    assert store.read_bytes() == before


@pytest.mark.parametrize("command", [["ui"], ["serve", "churn.autoens"]], ids=["ui", "serve"])
def test_a_server_ends_when_its_command_is_killed(project, command):
    with serving(project.folder, *command) as server:
        server.process.kill()
        server.process.wait()

        def is_closed():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", int(server.address.rpartition(":")[2])))

        assert eventually(is_closed, 20)
