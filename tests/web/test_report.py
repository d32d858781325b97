"""The page that --report writes, as headless Chromium shows it."""

import shutil
from itertools import combinations

import pytest
from playwright.sync_api import sync_playwright

from fsmr.diagnostics import Diagnostic
from fsmr.report import FileCounts, JobReport, Report, Span
from fsmr.web.render import write_page
from harness import require


def job(*needs, status="built", reason="new job"):
    return JobReport(status, reason, 12, 3400, 56, 78_000, 0.25, needs)


REPORT = Report(
    seconds=2.0,
    files=FileCounts(120, 12),
    jobs={"items": job(), "tags": job("items"), "shops": job("items", "tags"), "alone": job()},
    timeline=[Span(0, "map", "6 files", 0.0, 1.0), Span(1, "reduce", "items", 1.0, 1.5)],
    slowest=[("items/sword.yaml", 0.04), ("items/axe.yaml", 0.002)],
)


@pytest.fixture(scope="module")
def browser():
    require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True) as context:
        yield context.new_page()


@pytest.fixture
def show(page, tmp_path):
    def show(report, title="config.yaml"):
        path = tmp_path / "new folder/report.html"
        write_page(report, str(path), title)
        page.goto(path.as_uri())
        return path

    return show


def boxes(page, selector):
    return page.locator(selector).evaluate_all(
        "all => all.map(each => each.getBoundingClientRect().toJSON())"
    )


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def test_it_shows_jobs_workers_and_slow_files_and_loads_nothing_else(page, show):
    loaded, complaints = [], []
    page.on("request", lambda request: loaded.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    path = show(REPORT)
    assert (loaded, complaints) == ([path.as_uri()], [])
    assert page.title() == "Build succeeded: config.yaml"
    cells = page.locator("#job-tags td").all_inner_texts()
    assert cells[:7] == ["tags", "built new job", "12", "3,400", "56", "78.0 kB", "250 ms"]
    assert page.inner_text("#slowest tr").split() == ["items/sword.yaml", "40", "ms"]

    [lane, _], [bar] = boxes(page, ".lane"), boxes(page, ".lane .reduce")
    assert (bar["left"] - lane["left"]) / lane["width"] == pytest.approx(0.5, abs=0.01)
    assert bar["width"] / lane["width"] == pytest.approx(0.25, abs=0.01)


def test_the_graph_runs_from_left_to_right_and_leads_to_the_table(page, show):
    show(REPORT)
    items, tags, shops = boxes(page, ".linked .card")
    assert items["right"] < tags["left"] < tags["right"] < shops["left"]
    page.click(".card:has-text('shops')")
    assert page.inner_text("tr:target td") == "shops"


def test_it_follows_the_colour_scheme_and_fits_a_phone(page, show):
    show(REPORT)
    for scheme, is_dark in (("light", False), ("dark", True)):
        page.emulate_media(color_scheme=scheme)
        red = "name => +getComputedStyle(document.body)[name].match(/\\d+/)[0]"
        assert (page.evaluate(red, "backgroundColor") < page.evaluate(red, "color")) == is_dark
    page.set_viewport_size({"width": 380, "height": 700})
    assert not overflows(page)


def test_users_text_stays_text(page, show):
    text = "\"'></style></title><img src=x><script>document.title='x'</script>&amp;"
    problem = Diagnostic(text, text, text + "\udcff", text, line=1, excerpt=text, hint=text, trace=text)
    jobs = {text: job(reason=text), "next": job(text)}
    show(
        Report([problem], [problem], jobs=jobs, timeline=[Span(0, "map", text, 0, 0)], slowest=[(text, 0)]),
        text,
    )
    assert page.title() == f"Build failed: {text}"
    assert page.locator("img, script").count() == 0
    assert page.inner_text("#errors article").count(text) == 7
    assert text in page.get_attribute(".lane i", "title")


def test_a_huge_build_stays_a_usable_page(page, show):
    jobs = {f"job_{n}_{'long' * 20}": job() for n in range(40)}
    for n in range(60):
        jobs[f"stage{n}"] = job(*list(jobs)[n % 7 * 5 :: 23])
    spans = [Span(n % 4, "map", "a file", n / 1000, (n + 3) / 1000) for n in range(40_000)]
    errors = [Diagnostic("wrong", "items", f"{n}.yaml", line=1, excerpt="a: b") for n in range(6000)]
    path = show(Report(errors, seconds=41, jobs=jobs, timeline=spans))

    assert path.stat().st_size < 2_000_000
    assert not overflows(page)
    cards = boxes(page, ".card")
    assert len(cards) == 100
    assert all(
        abs(a["x"] - b["x"]) >= a["width"] or abs(a["y"] - b["y"]) >= a["height"]
        for a, b in combinations(cards, 2)
    )
    assert page.inner_text("#errors h2").startswith("6,000 errors")
    assert "1,000 more errors" in page.inner_text("#errors")
    assert not page.is_visible("details article")
    page.click("summary")
    assert page.inner_text("details article code") == "10.yaml:1"


@pytest.mark.parametrize(
    ("mapper", "place", "excerpt"),
    [("entries", "items.yaml:2", "axe: 2"), ("entires", "config.yaml:5", "map: entires")],
)
def test_a_failed_build_and_a_wrong_config_get_a_page(page, project, mapper, place, excerpt):
    config = f"source: data\njobs:\n  items:\n    files: '*.yaml'\n    map: {mapper}\n"
    project.write({"config.yaml": config, "data/items.yaml": "axe: 1\naxe: 2\n"})
    assert project.cli("build", "config.yaml", "--report", "report.html").returncode != 0
    page.goto((project.root / "report.html").as_uri())
    assert page.inner_text("h1") == "Build failed"
    assert page.inner_text("#errors code").startswith(place)
    assert excerpt in page.inner_text("#errors pre")
    assert page.is_visible("#errors mark")
