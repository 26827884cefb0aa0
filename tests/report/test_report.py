"""The pages, in a real browser, against the models that they describe."""

import shutil
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from typer.testing import CliRunner

import gvpnet
from gvpnet import DriftMonitor, InputError, plots
from gvpnet.cli import app
from gvpnet.report import drift_report, model_report, what_if

MARKUP = '</script><img src=x onerror="alert(1)">'
NAMES = [MARKUP, "Größe $a^$ <b>", "_kind", "day", "温度\x01"]
WIDTHS = {"desktop": 1200, "phone": 375}


def mixed(rows, seed=0):
    rng = np.random.default_rng(seed)
    a, b, far = rng.uniform(-1, 1, (3, rows))
    kind, days = rng.integers(0, 3, rows), rng.integers(0, 700, rows)
    y = np.sin(2 * a + b) + kind / 2 + days / 700 + far**2 + 0.05 * rng.normal(size=rows)
    columns = [
        a,
        np.where(rng.random(rows) < 0.1, np.nan, b),
        np.array(["<i>", "$x_$", "a&b"])[kind],
        [date(2020, 1, 1) + timedelta(int(day)) for day in days],
        1e9 + far,
    ]
    return pl.DataFrame(dict(zip(NAMES, columns, strict=True))), pl.Series("<y>", y)


def numbers(rows, columns):
    X = np.random.default_rng(1).normal(size=(rows, columns))
    return pl.DataFrame(X), pl.Series("y", np.sin(X[:, :12].mean(axis=1) * 2))


def problem(name):
    X, y = mixed(120)
    grid = pl.DataFrame({"a": np.arange(30.0) % 5, "b": np.arange(30.0) // 5})
    pursuit = gvpnet.ProjectionPursuitRegressor
    classifier = gvpnet.ProjectionPursuitClassifier(n_terms=1)
    labels = np.array(["<low>", "mid", "$high"])[np.digitize(y, [0.9, 1.7])]
    return {
        "parallel": (gvpnet.ParallelGVPRegressor(interpolate=True), X[:60], y[:60]),
        "pursuit": (pursuit(n_terms=2, extrapolation="linear"), X, y),
        "gvp": (gvpnet.GVPRegressor(), *numbers(80, 2)),
        "two classes": (classifier, X, y > 1.3),
        "three classes": (classifier, X, labels),
        "outputs": (pursuit(n_terms=2), X, pl.DataFrame({"y": y, "_z": 9 * y**2, "c": y * 0 + 1})),
        "constant": (gvpnet.ParallelGVPRegressor(), X, y * 0 + 3.5),
        "one column": (pursuit(n_terms=1, extrapolation="error"), *numbers(60, 1)),
        "grid": (pursuit(n_terms=2), grid, np.sin(grid["a"] * grid["b"] / 4)),
        "100 columns": (pursuit(n_terms=1), *numbers(250, 100)),
    }[name]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="missing: playwright")
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("missing: chromium")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a report offline, check it at each width, and fail on any error or request."""
    page, problems = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or problems.append(r.url))

    def open_report(report):
        report.save(path := tmp_path / "report.html")
        page.goto(path.as_uri())
        for width in WIDTHS.values():
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
        assert page.locator("[onerror]").count() == 0
        assert "NaN" not in page.inner_text("main")
        return page

    yield open_report
    page.close()
    assert problems == []


@pytest.fixture(scope="module")
def fitted():
    estimator, X, y = problem("pursuit")
    return estimator.fit(X, y), X, y


def enter(page, row):
    """Give each control its value, as typing does."""
    cells = {k: None if v != v else str(v) for k, v in row.row(0, named=True).items()}
    page.evaluate(
        """(cells) => document.querySelectorAll(".input").forEach((input) => {
            const cell = cells[input.firstChild.textContent];
            const control = input.querySelector(cell === null ? "[type=checkbox]"
                : "select, [type=number], [type=date]");
            if (cell === null) control.checked = true;
            else if (!control.options) control.value = cell;
            else control.selectedIndex = [...control.options].findIndex((o) => o.text === cell);
            control.dispatchEvent(new Event("input"));
        })""",
        cells,
    )


def values(page, selector, key="value"):
    return np.array(page.eval_on_selector_all(selector, f"s => s.map(e => +e.dataset.{key})"))


@pytest.mark.parametrize(
    "name",
    [
        "parallel",
        "pursuit",
        "gvp",
        "two classes",
        "three classes",
        "outputs",
        "constant",
        "one column",
        "grid",
        "100 columns",
    ],
)
def test_what_if_agrees_with_the_model(name, visit):
    estimator, X, y = problem(name)
    model = estimator.fit(X, y).model_
    page = visit(model_report(estimator, X, y))
    assert "include training rows" in page.inner_text("header")
    assert sorted(page.locator(".input > bdi").all_text_contents()) == sorted(X.columns)
    rows = X[:3] if X.columns != NAMES else pl.concat([X[:2], mixed(8, seed=5)[0]])
    for row in (rows + 0.3 if name == "grid" else rows).iter_slices(1):
        enter(page, row)
        expected = model.predict_proba(row) if model.classes else model.predict(row)
        assert values(page, "#answers [data-value]") == pytest.approx(expected.ravel(), abs=1e-4)
        total = values(page, "#term-shares .bar, #average").sum()
        first = model.network.predict(model.columns.encode(row)).flat[0]
        assert total == pytest.approx(first, abs=1e-4)
        if not model.classes:
            reach = np.diff(model.predict_interval(row)).ravel() / 2
            assert values(page, ".answer", "reach") == pytest.approx(reach, rel=1e-3, abs=1e-9)


def test_controls_move_each_term_and_reset(fitted, visit):
    estimator, X, _ = fitted
    X_new, y_new = mixed(50, seed=3)
    page = visit(model_report(estimator, X_new, y_new))
    rmse = np.sqrt(np.mean((estimator.predict(X_new) - y_new.to_numpy()) ** 2))
    assert f"{rmse:.4g}" in page.inner_text("#error table")
    start = values(page, ".answer")
    page.get_by_role("slider", name=MARKUP).press("End")
    assert values(page, "#input-shares .bar") == pytest.approx(values(page, ".answer") - start)

    far = X[:1].with_columns(pl.Series(MARKUP, [30.0]))
    enter(page, far)
    assert MARKUP in page.inner_text("#warning")
    parts = estimator.contributions(far)[0] - estimator.contributions(X_new).mean(axis=0)
    assert sorted(values(page, "#term-shares .bar")) == pytest.approx(sorted(parts), abs=1e-3)
    page.click("#reset")
    assert values(page, ".answer") == start


def test_a_large_network_is_thinned_and_says_by_how_much(visit, monkeypatch):
    X, y = numbers(5000, 1)
    model = gvpnet.GVPRegressor().fit(X, y).model_
    spike = gvpnet.Term(np.ones(1), np.arange(9.0), np.zeros(9), "interpolating")
    model = replace(model, network=replace(model.network, terms=[*model.network.terms, spike]))
    monkeypatch.setattr(what_if, "BUDGET", 6000)
    monkeypatch.setattr(what_if, "_FEWEST_KNOTS", 1)
    page = visit(model_report(model, X, y))
    assert "of 5,000 knots" in page.inner_text("#what-if")
    assert "leaves out the interpolating terms" in page.inner_text("#what-if")
    for row in X[:5].iter_slices(1):
        enter(page, row)
        assert values(page, ".answer") == pytest.approx(model.predict(row), abs=1e-3)


def test_drift_page_shows_each_finding(fitted, visit):
    X = mixed(300, seed=2)[0].with_columns(pl.col(MARKUP) / 2 + 0.7, _kind=pl.lit("<new>"))
    result = DriftMonitor(fitted[0]).check(X)
    page = visit(drift_report(result))
    assert page.inner_text("h1") == "Drift found"
    assert all(str(finding) in page.text_content("main") for finding in result.findings)
    assert plots.drift_shares(result.findings[0], ax=Figure().add_subplot()).patches


def test_plots_show_the_models_numbers(fitted):
    estimator, X, y = fitted
    held = estimator.model_.calibration

    def draw(plot, *arguments):
        return plot(estimator, *arguments, ax=Figure().add_subplot())

    widths = [bar.get_width() / 100 for bar in draw(plots.importances).patches]
    assert widths == pytest.approx(sorted(estimator.feature_importances_, reverse=True))
    assert np.linalg.norm(
        [bar.get_width() for bar in draw(plots.loadings).patches]
    ) == pytest.approx(1)
    assert draw(plots.predicted_against_actual).lines[0].get_ydata() == pytest.approx(
        held.actual[:, 0]
    )
    misses = draw(plots.residuals, X, y).lines[0].get_ydata()
    assert np.sort(misses) == pytest.approx(np.sort(y.to_numpy() - estimator.predict(X)))
    dots, curve = draw(plots.term_curve, X).lines
    assert np.interp(dots.get_xdata(), *curve.get_data()) == pytest.approx(
        dots.get_ydata(), abs=1e-5
    )
    grid, effect = draw(plots.input_effect, X, MARKUP).lines[0].get_data()
    means = np.array(
        [estimator.predict(X.with_columns(pl.lit(v).alias(MARKUP))).mean() for v in grid]
    )
    assert effect == pytest.approx(means - means.mean())
    with pytest.raises(InputError, match="no column 'z'"):
        draw(plots.input_effect, X, "z")
    with pytest.raises(InputError, match="but y has 3"):
        model_report(estimator, X, y[:3])


def test_notebooks_show_an_escaped_summary(fitted):
    estimator = fitted[0]
    for shown in estimator._repr_mimebundle_()["text/html"], estimator.model_._repr_html_():
        assert "held out" in shown
        assert "&lt;y&gt;" in shown
        assert "<y>" not in shown
    assert "held out" not in gvpnet.GVPRegressor()._repr_mimebundle_()["text/plain"]


def test_commands_write_pages(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = numbers(60, 1)
    X.with_columns(y).write_csv("old.csv")
    (X + 2).write_csv("new.csv")

    def run(line):
        return CliRunner().invoke(app, line.split(), catch_exceptions=False)

    assert run("fit old.csv --target y --model gvp --out m.gvp --report fit.html").exit_code == 0
    assert "not scored" in run("report m.gvp new.csv --out new.html").stderr
    assert run("drift m.gvp new.csv --report drift.html").exit_code == 1
    for name, words in ("fit", "include training"), ("new", "new to the"), ("drift", "Drift found"):
        assert words in (tmp_path / f"{name}.html").read_text("utf-8")
    for path in "old.csv", "m.gvp", "absent/r.html", "-":
        assert run(f"fit old.csv --target y --out m.gvp --report {path}").exit_code == 2
