"""Measure reports: their size, and the time that Chromium takes to open each and show a card.

python benchmarks/report.py FOLDER [FOLDER ...]

Each FOLDER is the output of a run. Times are medians of five fresh pages.
"""

import argparse
import shutil
import statistics
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright


def seconds_to_open(browser: Browser, report: Path) -> float:
    page = browser.new_page(offline=True)
    start = time.perf_counter()
    page.goto(report.resolve().as_uri())
    page.locator(".overview.current button").first.click()
    page.locator(".card:not([hidden])").wait_for()
    elapsed = time.perf_counter() - start
    page.close()
    return elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    reports = [folder / "report.html" for folder in parser.parse_args().folders]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for report in reports:
            seconds = statistics.median(seconds_to_open(browser, report) for _ in range(5))
            print(f"{report.parent.name}: {report.stat().st_size / 1e6:.1f} MB, open in {seconds:.2f} s")


if __name__ == "__main__":
    main()
