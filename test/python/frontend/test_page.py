"""Uses the report's page in Chromium."""

import shutil

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from report_support import HOSTED, ODD, REFUSED, measured, with_odd_names

import stablehlo_trt as strt
from stablehlo_trt import translate
from stablehlo_trt.runtime import FallbackWarning

playwright = pytest.importorskip("playwright.sync_api")

BLOCKS = 600


@pytest.fixture(scope="module")
def browser():
    found = map(shutil.which, ("chromium", "google-chrome"))
    path = next(filter(None, found), None) or pytest.skip("needs Chromium or Chrome on PATH")
    with playwright.sync_playwright() as driver:
        try:
            launched = driver.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        except playwright.Error as error:
            pytest.skip(f"{path} does not start: {error.message}")
        yield launched


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report's page, which must then raise no error and ask for no other file."""
    page, problems = browser.new_page(viewport={"width": 1200, "height": 700}), []
    file = tmp_path / "report.html"
    page.on("pageerror", lambda error: problems.append(error.stack))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: request.url == file.as_uri() or problems.append(request.url))

    def opened(report):
        file.write_text(report.to_html(), encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield opened
    page.close()
    assert not problems


@pytest.fixture(scope="module")
def long_report():
    """A chain of small products, with a large transpose and a cosine in the middle."""

    def chain(x, w, large):
        for index in range(BLOCKS):
            with jax.named_scope(f"block{index}"):
                x = jax.lax.tanh(jax.lax.neg(jax.lax.dot(x, w)))
                if index == BLOCKS // 2:
                    x = jnp.cos(x) + jax.lax.transpose(large, (1, 0))[:8, :8]
        return x

    small = np.ones((8, 8), np.float32)
    lowered = jax.jit(chain).lower(small, small, np.ones((512, 256), np.float32))
    return strt.explain(lowered, xla_ops=["stablehlo.cosine"], min_segment_size=1)


def names(page, boxes=".box"):
    return page.locator(f"{boxes} .name").all_text_contents()


def box(page, name):
    return page.locator(".box", has=page.locator(".name", has_text=name))


def search(page, text):
    page.fill("#search", text)
    page.press("#search", "Enter")


def in_sight(page, name):
    """Whether the one chosen box has this name, and lies wholly in the graph's pane."""
    inner, outer = (page.locator(each).bounding_box() for each in (".chosen", "#view"))
    return names(page, ".chosen") == [name] and all(
        outer[start] <= inner[start] and inner[start] + inner[size] <= outer[start] + outer[size]
        for start, size in (("x", "width"), ("y", "height"))
    )


def test_a_loop_opens_and_closes(show):
    page = show(strt.explain(REFUSED))
    closed = names(page)
    assert "fft" not in closed
    box(page, "while ×7").locator(".toggle").click()
    assert {"compare", "fft", "cholesky"} <= set(names(page))
    # 5 n log2(8) for n = 64, and two tensors of 512 bytes, in each of seven trips.
    assert "6.7 kFLOP, 7.2 kB" in box(page, "fft").text_content()
    box(page, "while ×7").locator(".toggle").click()
    assert names(page) == closed


def test_fallbacks_are_ordered_by_cost_and_lead_to_the_op_inside(show):
    report = strt.explain(REFUSED)
    page = show(report)
    assert page.locator("#fallbacks .title").all_inner_texts() == ["stablehlo.while", "stablehlo.negate"]
    cause = page.locator("#fallbacks .cause", has_text="…/net.py:120:4")
    assert report.fallbacks[2].hint in cause.inner_text()
    cause.locator(".location").click()
    assert in_sight(page, "cholesky")
    assert "/models/net.py:120:4" in page.inner_text("#details")


def test_a_search_takes_a_location_as_it_is_printed(show):
    page = show(strt.explain(REFUSED))
    printed = page.locator("#fallbacks .location").all_inner_texts()
    assert "…/net.py:12:4 (mix (a+b)/fft)" in printed
    for location, name in zip(printed, ["fft", "cholesky", "negate"], strict=True):
        search(page, location)
        assert names(page, ".found") == [name]
        assert in_sight(page, name)
        search(page, page.inner_text("#details .location"))
        assert names(page, ".found") == [name]
    search(page, "net.py:12")
    assert names(page, ".found") == ["fft"]
    search(page, "no such ([op")
    assert (names(page, ".found"), page.inner_text("#matches")) == ([], "not found")


def test_a_search_marks_the_op_and_not_the_box_that_absorbed_it(show, long_report):
    page = show(long_report)
    assert "tanh" not in names(page)
    page.fill("#search", "block400/tanh")
    playwright.expect(page.locator("#matches")).to_have_text("1 of 1")
    assert names(page, ".found") == ["tanh"]
    assert in_sight(page, "tanh")

    search(page, "tanh")
    page.press("#search", "Shift+Enter")
    assert page.inner_text("#matches") == f"{BLOCKS} of {BLOCKS}"
    assert f"block{BLOCKS - 1}/tanh" in page.inner_text("#details")
    assert in_sight(page, "tanh")


def test_the_list_leads_to_the_largest_op_even_if_it_only_moves_data(show, long_report):
    page = show(long_report)
    page.get_by_role("tab", name="Largest ops").click()
    largest = page.locator("#largest .card").first
    assert "0 FLOP, 1.0 MB" in largest.inner_text()
    largest.click()
    (name,) = names(page, ".chosen")
    assert name.startswith("transpose")
    assert in_sight(page, name)


def test_zooming_and_changing_the_view_keep_the_selection_in_sight(show, long_report):
    page = show(long_report)
    page.click("#fallbacks .title")
    for zoom in ("0.2", "1.5"):
        page.fill("#zoom", zoom)
        assert in_sight(page, "cosine")
    for level, name in (("all", "cosine"), ("segments", "xla_0 (XLA)"), ("main", "cosine")):
        page.select_option("#level", level)
        assert in_sight(page, name)
    assert page.input_value("#zoom") == "1.5"


def test_engines_in_a_loop_show_with_their_verdicts_and_times(show):
    page = show(measured(strt.explain(HOSTED)))
    assert "proposal 0.400 ms (chosen), all XLA 0.750 ms" in page.inner_text("header")
    assert {"dot_general", "sort", "exponential", "outer sort", "carried 1"} <= set(names(page))
    page.get_by_role("tab", name="Segments").click()
    assert page.locator("#segments .verdict").all_inner_texts() == ["agrees", "disagrees", "inconclusive"]
    page.locator("#segments .card", has_text="engine_0 on TensorRT").click()
    assert in_sight(page, "dot_general")
    for text in ("5 times by xla_0", "TensorRT 0.020 ms, XLA 0.050 ms", "its engine is faster", "1e-07"):
        assert text in page.inner_text("#details")
    page.select_option("#level", "segments")
    assert in_sight(page, "engine_0 (TensorRT)")


def test_a_failed_build_leads_to_its_ops(show, monkeypatch):
    def fail(*_, **__):
        raise strt.CompileError("no tactic was found")

    monkeypatch.setattr(translate, "build_engine", fail)
    with pytest.warns(FallbackWarning, match="no tactic was found"):
        report = strt.compile(jax.jit(jax.lax.tanh).lower(np.ones(3, np.float32)), device="cpu").report
    page = show(report)
    assert page.inner_text("#summary").startswith("0 engines, 1 XLA segment")
    page.click("#fallbacks .title")
    assert in_sight(page, "tanh")
    for text in ("engine_0 on XLA", "no tactic was found", report.fallbacks[0].hint):
        assert text in page.inner_text("#details")
    box(page, "tanh").click()
    assert "no tactic was found" in page.inner_text("#details")


def test_a_report_without_its_program_shows_segments(show):
    page = show(strt.Report.from_json(measured(strt.explain(HOSTED)).to_json()))
    assert len(names(page)) == 4
    assert page.locator("#fallbacks .title").all_inner_texts() == ["stablehlo.sort", "@engine_1"]
    search(page, "…/net.py:14:8")
    assert in_sight(page, "engine_1 (XLA)")


def test_names_stay_text(show):
    report = with_odd_names()
    page = show(report.with_fallback("engine_0", ODD, hint=ODD).with_segment("xla_0", evidence=ODD))
    assert names(page, ".fallback") == ["sine"]
    search(page, page.locator("#fallbacks .location", has_text="/sin").inner_text())
    assert in_sight(page, "sine")
    assert ODD in page.text_content("#details")
    assert page.locator("#odd").count() == 0
