"""Opens a report in Chromium, and checks what its reader would see."""

import base64
import io
import re
import shutil
from contextlib import contextmanager

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

PHONE, PAPER = {"width": 360, "height": 740}, {"width": 718, "height": 1047}  # A4 within 1 cm margins
_IMAGES = (
    "all => Promise.all(all.map(async i => (await i.decode(), [i.currentSrc, i.width / i.naturalWidth])))"
)


@contextmanager
def opened(path):
    """On a phone in dark mode. The page may fetch nothing else."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, fetched = browser.new_page(viewport=PHONE, color_scheme="dark"), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(path.as_uri())
        yield page
    assert [url for url in fetched if not url.startswith("data:")] == [path.as_uri()]


def _shades(page):
    """Of the first figure: its background, and its darkest and lightest pixels."""
    pixels = np.array(Image.open(io.BytesIO(page.locator("img").first.screenshot())).convert("L"))
    return np.median(pixels), pixels.min(), pixels.max()


def assert_readable_everywhere(page, figures):
    images = page.eval_on_selector_all("img", _IMAGES)
    assert len(images) == figures
    for source, scale in images:
        svg = base64.b64decode(source.partition(",")[2]).decode()
        points = min(map(float, re.findall(r"font(?:-size)?: ([\d.]+)px", svg)))
        assert points * 4 / 3 * scale >= 9.5
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    background, _, lightest = _shades(page)
    assert background < 40 and lightest > 200

    page.emulate_media(media="print")
    page.set_viewport_size(PAPER)
    assert page.evaluate("document.documentElement.scrollWidth") == PAPER["width"]
    shown = "all => all.every(t => t.checkVisibility() && t.getBoundingClientRect().right <= innerWidth + 1)"
    assert page.eval_on_selector_all("table", shown)
    background, darkest, _ = _shades(page)
    assert background == 255 and darkest < 80
