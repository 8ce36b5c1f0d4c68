"""Remake the manual's pictures from turgor's own pages, on the simulated examples: python examples/make_pictures.py

It needs the `test` extra, Chromium and the model `wilt`.
"""

import io
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import draw_plants
import simulate_field
import simulate_seasons
import simulate_trial
from PIL import Image
from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

import turgor

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
GAP_PX = 16
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def shot(part: Locator | Page) -> Image.Image:
    return Image.open(io.BytesIO(part.screenshot()))


def save(name: str, *rows: list[Image.Image], background: str = "white") -> None:
    """Set each row's pictures side by side, in 256 colours to keep the file small."""
    width = max(sum(part.width + GAP_PX for part in row) for row in rows) + GAP_PX
    heights = [max(part.height for part in row) + GAP_PX for row in rows]
    sheet = Image.new("RGB", (width, sum(heights) + GAP_PX), background)
    for number, row in enumerate(rows):
        left = GAP_PX
        for part in row:
            sheet.paste(part, (left, GAP_PX + sum(heights[:number])))
            left += part.width + GAP_PX
    sheet.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=50).save(IMAGES / name, optimize=True)


def report(browser: Browser, result: object, width_px: int = 960) -> Page:
    turgor.report(result, "page.html")
    page = browser.new_page(viewport={"width": width_px, "height": 900})
    page.goto(Path("page.html").resolve().as_uri())
    return page


def figure(page: Page, title: str) -> Image.Image:
    return shot(page.locator("figure.chart", has=page.locator("figcaption b", has_text=title)).first)


def phone(browser: Browser) -> None:
    with turgor.serve("wilt", port=0) as server:
        page = browser.new_page(viewport={"width": 375, "height": 720}, is_mobile=True, has_touch=True)
        page.goto(server.links[0])
        expect(page.locator("#lesson")).to_contain_text("well-watered")
        page.fill("#plant", "W1")
        page.check("#watered")
        first_visit = shot(page)
        for photo in [*sorted(Path("plants/watered").iterdir()), *sorted(Path("plants/today").iterdir())]:
            page.fill("#plant", photo.stem)
            page.set_checked("#watered", photo.parent.name == "watered")
            page.set_input_files("#camera-file", photo)
            expect(page.locator("#result .verdict")).to_contain_text(photo.stem, timeout=60_000)
        page.wait_for_timeout(1000)
        answer = shot(page)
        page.get_by_role("link", name="Plants").click()
        expect(page.locator("#plant-list .chip").first).to_have_text("Irrigate")
        save("phone-page.png", [first_visit, answer, shot(page)], background="#c8c8c8")


def bench(browser: Browser) -> None:
    page = report(browser, turgor.measure(turgor.Source("plants/camera", regions="plants/pots.csv")), 700)
    courses = [shot(chart) for chart in page.locator("#each-plant-over-time .plot").all()]
    page.set_viewport_size({"width": 1030, "height": 900})
    save("bench.png", [shot(page.locator("#regions img"))], courses)


def reports(browser: Browser) -> None:
    options = {"design": "trial/design.csv", "plant_pattern": r"^(P\d+)_", "start": "2025-06-03"}
    page = report(browser, turgor.trial("trial/scans", "trial/li6800-log", value="gs,leaf_water_g_m2", **options))
    save("onset.png", [figure(page, "gs"), figure(page, "Leaf water")])

    page = report(browser, turgor.trial(simulate_field.field_book(), rank="genotype", value="yield"))
    save("ranking.png", [figure(page, "under 'drought'"), figure(page, "against the controls")])

    page = report(browser, turgor.train("seasons/spectra.csv", target="stress", group="plant"))
    save("report.png", [shot(page.locator("#verdict"))], [figure(page, "Importance by")])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), sync_playwright() as driver:
        draw_plants.draw(Path("plants"))
        simulate_trial.simulate(Path("trial"))
        simulate_seasons.simulate(Path("seasons"))
        chromium = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for make in (phone, bench, reports):
            make(chromium)
