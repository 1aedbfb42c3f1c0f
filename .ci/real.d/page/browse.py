"""Use the HTML report and the page of `simulate` as a reader would.

Usage: browse.py TCOMPACT CORPUS FOLDER
"""

import json
import shutil
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, expect, sync_playwright

HOSTILE = "</script><img src=x onerror=\"document.title='broken'\"><!--{data}"
LINES = 100_000


def opened(browser: Browser, name: str, reports: list[dict[str, Any]]) -> Page:
    path = Path(sys.argv[3], f"{name}.html")
    lines = "".join(json.dumps(report) + "\n" for report in reports).encode()
    command = [sys.argv[1], "report", "-", f"--html={path}"]
    subprocess.run(command, input=lines, capture_output=True, check=True)

    page = browser.new_page(viewport={"width": 1360, "height": 1700})
    faults: list[object] = []
    page.on("pageerror", faults.append)
    page.on(
        "request", lambda it: None if it.url == path.as_uri() else faults.append(it)
    )
    started = time.monotonic()
    page.goto(path.as_uri())
    expect(page.locator("#range")).to_contain_text(f"of {len(reports):,}")
    megabytes, seconds = path.stat().st_size / 1e6, time.monotonic() - started
    print(f"{name}: {len(reports)} lines, {megabytes:.1f} MB, open in {seconds:.1f} s")
    if faults:
        sys.exit(f"{name}: {faults}")
    return page


def sorts_and_filters(page: Page, reports: list[dict[str, Any]]) -> None:
    started = time.monotonic()
    page.get_by_role("button", name="Before", exact=True).click()
    largest = max(report["tokens_before"] for report in reports)
    expect(page.locator("#rows tr").first).to_contain_text(f"{largest:,}")
    print(f"  sorted in {time.monotonic() - started:.1f} s")
    expect(page.locator("#rows tr").first.locator(".strip .folded")).to_be_visible()
    page.locator("#status").select_option("over_budget")
    over = sum(report["status"] == "over_budget" for report in reports)
    expect(page.locator("#range")).to_contain_text(f"of {over:,}")
    page.locator("#status").select_option("Every status")


def simulation(browser: Browser, name: str, inputs: list[str]) -> Page:
    path = Path(sys.argv[3], f"{name}.html")
    command = [sys.argv[1], "simulate", *inputs, "--no-config", f"--html={path}"]
    subprocess.run(command, capture_output=True, check=True)
    page = browser.new_page(viewport={"width": 1360, "height": 1200})
    requests: list[str] = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert requests == [path.as_uri()], requests
    expect(page.locator("#verdict")).to_contain_text("The cheapest is")
    expect(page.locator("svg")).to_have_count(3)
    for plot in page.locator("svg").all():
        frame = plot.bounding_box()
        assert frame and plot.locator("polyline").count() > 0
        for drawn in plot.locator("polyline, text").all():
            box = drawn.bounding_box()
            assert box and frame["x"] <= box["x"] and frame["y"] <= box["y"]
            assert box["x"] + box["width"] <= frame["x"] + frame["width"]
            assert box["y"] + box["height"] <= frame["y"] + frame["height"]
    page.screenshot(path=Path(sys.argv[3], f"{name}.png"))
    print(f"{name}: three plots, each within its frame")
    return page


def simulations(browser: Browser) -> None:
    simulation(browser, "simulate", [f"{sys.argv[2]}/pi"])
    hostile = Path(sys.argv[3], HOSTILE.replace("/", "") + ".jsonl")
    shutil.copy(next(Path(sys.argv[2], "anthropic").iterdir()), hostile)
    page = simulation(browser, "simulate-hostile", [str(hostile)])
    expect(page.locator("h2").last).to_contain_text(hostile.name)
    expect(page.locator("img")).to_have_count(0)


def main() -> None:
    flags = ["--dry-run", "--output=unused/", "--report=-", "--no-config", "-t16k"]
    command = [sys.argv[1], "compact", sys.argv[2], *flags]
    lines = subprocess.run(command, capture_output=True, check=False).stdout
    real = [json.loads(line) for line in lines.splitlines()]
    many = islice(cycle(real), LINES)
    many_named = [it | {"id": f"row-{n}", "line": n + 1} for n, it in enumerate(many)]
    texts = dict.fromkeys(["source", "id", "error", "format", "status"], HOSTILE)
    hostile = [real[0] | texts | {"stages": [{"name": HOSTILE, "error": HOSTILE}]}]

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = opened(browser, "corpus", real)
        sorts_and_filters(page, real)
        page.screenshot(path=Path(sys.argv[3], "corpus.png"))

        page = opened(browser, "large", many_named)
        sorts_and_filters(page, many_named)
        page.locator("#search").fill(f"row-{LINES - 1}")
        expect(page.locator("#rows tr")).to_have_count(1)

        page = opened(browser, "hostile", hostile)
        expect(page.locator("#rows")).to_contain_text(HOSTILE)
        expect(page.locator("img")).to_have_count(0)
        expect(page).not_to_have_title("broken")
        page.screenshot(path=Path(sys.argv[3], "hostile.png"))

        simulations(browser)


if __name__ == "__main__":
    main()
