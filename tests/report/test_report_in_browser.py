"""The report in headless Chromium."""

import shutil

import pytest
from findings import HOSTILE, findings, unscored
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PHONE, LAPTOP = 360, 1280
LONG = [f"{'W' * 500}{at}" for at in range(10)]
EVERY_TASK = {"leaderboard", "progress", "calibration", "importances", "diversity", "families"}
SHAPES = {
    "binary": lambda: findings(),
    "unscored": lambda: unscored(findings()),
    "long names": lambda: findings(LONG[:2], LONG).but(metric=LONG[0]),
    "ten long classes": lambda: findings(LONG, LONG),
    "large": lambda: findings([f"{LONG[0]}{at}" for at in range(200)], candidates=300),
    "huge units": lambda: findings((), unit=1e10),
    "tiny units": lambda: findings((), unit=1e-9),
}

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")


@pytest.fixture(scope="module")
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])
        # The page's own policy would hide what these tests look for.
        yield browser.new_page(bypass_csp=True, offline=True)
        browser.close()


@pytest.fixture
def show(page, tmp_path):
    def opened(html, width=LAPTOP):
        file = tmp_path / "report.html"
        file.write_text(html, "utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(file.as_uri())

    return opened


def in_notebook(fragment, style=""):
    return f'<!doctype html><meta charset="utf-8"><body style="{style}">{fragment}'


@pytest.mark.parametrize(
    ("labels", "own"), [("ab", {"roc", "confusion"}), ("abcde", {"confusion"}), ((), {"residuals"})]
)
def test_each_task_has_its_panels_and_each_panel_a_reading(page, show, labels, own):
    show(findings(labels).html())
    panels = page.eval_on_selector_all("figure", "all => all.map(one => one.className)")
    assert set(panels) == EVERY_TASK | own
    assert [reading[-1] for reading in page.locator(".reading").all_inner_texts()] == ["."] * len(panels)
    assert page.locator("h2").last.inner_text() == "Notes on the data"


@pytest.mark.parametrize("labels", [HOSTILE[:2], HOSTILE, [*HOSTILE, *"abcdefgh"], ()], ids=len)
@pytest.mark.parametrize("compact", [False, True])
def test_hostile_names_are_text_and_nothing_is_fetched(page, show, labels, compact):
    requests = []

    def record(request):
        requests.append(request.url)

    page.on("request", record)
    html = findings(labels, HOSTILE).but(metric=HOSTILE[1]).html(compact)
    show(in_notebook(html) if compact else html)
    page.remove_listener("request", record)
    assert requests == [page.url]
    assert page.locator("script, img, marquee, [onerror], [src], [href]").count() == 0
    assert page.locator(".importances tbody th").all_inner_texts() == HOSTILE
    if len(labels) == 2:
        assert all(label in page.inner_text(".verdict") for label in labels)


@pytest.mark.parametrize("shape", SHAPES)
def test_nothing_overflows_on_a_phone(page, show, shape):
    found = SHAPES[shape]()
    for html in found.html(), in_notebook(found.html(compact=True)):
        show(html, PHONE)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE


def test_the_fragment_takes_the_notebooks_colour_and_leaves_the_notebook_alone(page, show):
    neighbour = '<h3 class="small">A cell</h3><table class="list"><tr><td>1</td></tr></table>'
    looks = "all => all.map(one => { const style = getComputedStyle(one); return [style.font, style.color] })"
    seen = []
    for fragment in "", findings().html(compact=True):
        show(in_notebook(neighbour + fragment, "background: #111; color: rgb(238, 238, 238)"))
        seen.append(page.eval_on_selector_all("body, body > h3, body > table", looks))
    assert seen[0] == seen[1]
    assert page.eval_on_selector(".headline", "one => getComputedStyle(one).color") == "rgb(238, 238, 238)"
