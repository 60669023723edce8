import json
import os
import re
import shutil
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import stablehlo_trt as strt

ODD = "</script><b id='odd'>a, {b}\x1b"


def spectrum(x, w):
    with jax.named_scope("first, {odd} layer"):
        hidden = jnp.tanh(x @ w)
    return jnp.abs(jnp.fft.fft(hidden)) @ w.T


SPECTRUM = jax.jit(spectrum).lower(np.ones((4, 8), np.float32), np.ones((8, 16), np.float32))


@pytest.fixture(scope="module")
def report():
    return strt.explain(SPECTRUM, min_segment_size=1)


def test_segments_count_ops_flops_and_bytes(report):
    first, middle, last = report.segments
    assert [segment.runs_on for segment in report.segments] == ["tensorrt", "xla", "tensorrt"]
    assert first.op_counts["stablehlo.dot_general"] == 1
    assert first.flops == 2 * 4 * 8 * 16 + 4 * 16
    assert (middle.sources, middle.crossing_bytes) == ((first.name,), 4 * 16 * 4)
    assert middle.name in last.sources
    assert report.tensorrt_share == pytest.approx(
        1 - middle.flops / (first.flops + middle.flops + last.flops)
    )


def test_a_fallback_has_its_line_reason_and_hint(report):
    (fft,) = (fallback for fallback in report.fallbacks if fallback.op == "stablehlo.fft")
    assert fft.location.startswith(f"{__file__}:{spectrum.__code__.co_firstlineno + 3}:")
    assert fft.reason
    assert "DFT" in fft.hint
    assert all(
        text in str(report) for text in ("2 engines, 1 XLA segment", fft.location, fft.reason, fft.hint)
    )


def test_without_fallback_every_op_is_listed(report):
    with pytest.raises(strt.CompileError, match="fallback=False, but 3 ops") as raised:
        strt.compile(SPECTRUM, fallback=False, min_segment_size=1, device="cpu")
    assert all(str(fallback) in str(raised.value) for fallback in report.fallbacks)


def test_ops_are_forced_to_xla_by_any_text_of_their_location():
    with pytest.warns(UserWarning, match="no op is at 'no such place'"):
        forced = strt.explain(SPECTRUM, xla_locations=["no such place", "first, {odd} layer"])
    assert [segment.runs_on for segment in forced.segments] == ["xla", "tensorrt"]
    assert "xla_locations" in forced.fallbacks[0].hint


def test_json_keeps_everything_and_a_failed_engine_moves(report):
    moved = report.with_fallback(report.segments[0].name, "out of memory")
    assert moved.tensorrt_share < report.tensorrt_share
    assert moved.fallbacks[-1].reason == "out of memory"
    assert strt.Report.from_json(moved.to_json()) == moved


@pytest.fixture(scope="module")
def odd_report():
    def function(x):
        with jax.named_scope(ODD):
            return jnp.sin(x) + 1

    return strt.explain(jax.jit(function).lower(1.0), xla_ops=["stablehlo.sine"], min_segment_size=1)


def test_names_stay_text(odd_report):
    page = odd_report.to_html()
    assert page.count("</script>") == 2
    assert not re.search(r"<b id|(src|href)=", page)
    data = json.loads(re.search(r'"application/json">(.*)</script>', page)[1])
    assert ODD in data["fallbacks"][0]["location"]
    assert [op["inputs"] for op in data["ops"]] == [[], [0], [1], [2]]
    assert "\x1b" not in str(odd_report)


def test_a_browser_draws_the_page(odd_report, tmp_path):
    browser = shutil.which("chromium") or pytest.skip("needs chromium")
    page = tmp_path / "report.html"
    page.write_text(odd_report.to_html(), encoding="utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update", f"--user-data-dir={tmp_path}"]
    # Chromium has no sandbox for root.
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    drawn = subprocess.run(
        [browser, *flags, "--dump-dom", page.as_uri()], capture_output=True, text=True
    ).stdout
    assert drawn.count("<rect ") == 4
    assert drawn.count('class="fallback"') == 1
    assert "&lt;b id='odd'&gt;" in drawn
