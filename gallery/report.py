"""The top of the demo's report, as Chromium shows it. Needs playwright and chromium."""

import io
import shutil

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.image import imread

from examples.borehole import RANGES, flow
from gvpnet import ParallelGVPRegressor
from gvpnet.report import model_report


def report() -> Figure:
    from playwright.sync_api import sync_playwright

    rows = np.random.default_rng(0).uniform(
        *np.transpose(list(RANGES.values())), (500, len(RANGES))
    )
    X, y = pl.DataFrame(rows, list(RANGES)), pl.Series("flow", flow(rows))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 900, "height": 1100})
        page.set_content(model_report(ParallelGVPRegressor().fit(X, y), X, y).html)
        for slider, key in zip(page.get_by_role("slider").all(), ["End", "Home"], strict=False):
            slider.press(key)
        page.add_style_tag(content="#importance, #what-if ~ * {display: none}")
        pixels = imread(io.BytesIO(page.locator("main").screenshot()))
    figure = Figure((pixels.shape[1] / 90, pixels.shape[0] / 90), dpi=90)
    figure.figimage(pixels)
    return figure


PICTURES = {"report": report}
