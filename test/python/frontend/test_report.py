import dataclasses
import json
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from report_support import HOSTED, ODD, REFUSED, measured, with_odd_names

import stablehlo_trt as strt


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


def test_names_stay_text():
    odd_report = with_odd_names()
    page = odd_report.to_html()
    assert page.count("</script>") == 2
    assert not re.search(r"<b id|(src|href)=", page)
    data = json.loads(re.search(r'"application/json">(.*)</script>', page)[1])
    assert ODD in data["fallbacks"][0]["location"]
    assert [op["inputs"] for op in data["ops"]] == [[], [0], [1], [2]]
    assert "\x1b" not in str(odd_report)


def test_json_without_the_later_fields_loads(report):
    data = json.loads(report.to_json())
    kept = {"name", "runs_on", "location", "op_counts", "flops", "crossing_bytes", "sources"}
    kept |= {"op", "reason", "hint", "segment"}
    for key in ("segments", "fallbacks"):
        fields = kept - {"flops"} if key == "fallbacks" else kept
        data[key] = [{name: each[name] for name in each.keys() & fields} for each in data[key]]
    del data["times"], data["checked"]
    loaded = strt.Report.from_json(json.dumps(data))
    assert loaded.fallbacks == report.fallbacks
    assert report.fallbacks[0].reason in str(loaded)


def test_engines_in_a_loop_follow_their_host_and_count_for_themselves():
    report = strt.explain(HOSTED)
    assert [(each.name, each.within, each.runs) for each in report.segments] == [
        ("xla_0", "", 1),
        ("engine_0", "xla_0", 5),
        ("engine_1", "xla_0", 5),
        ("engine_2", "", 1),
    ]
    host, product, branch, last = report.segments
    assert product.flops == 5 * (2 * 4 * 8 * 8 + 32)
    assert branch.op_counts == {"stablehlo.exponential": 1}
    # The comparison, the counter and the sort.
    assert host.flops == 5 * (1 + 1 + 32 * 3)
    # The matrix is an argument of the program, so it crosses nothing.
    assert (product.sources, product.crossing_bytes) == (("xla_0",), 5 * 128)
    assert (host.sources, host.crossing_bytes) == (("engine_0", "engine_1"), 2 * 5 * 128)
    assert last.sources == ("xla_0",)
    assert "\n  engine_0 ×5  TensorRT" in str(report)


def test_a_loop_with_engines_lists_the_marked_ops_inside():
    report = strt.explain(HOSTED)
    (sort,) = report.fallbacks
    assert (sort.op, sort.location, sort.cause) == ("stablehlo.sort", "/models/net.py:12:4", "")
    assert 'placement="tensorrt"' in sort.hint
    assert (sort.flops, sort.moved_bytes) == (5 * 32 * 3, 5 * 256)
    assert report.segments[0].why == "XLA is faster: it sorts 32 elements (sort)"


def test_a_loop_with_engines_is_listed_if_nothing_inside_is_marked():
    unmarked = HOSTED.replace('{trt.fallback = "XLA is faster: it sorts 32 elements"}', "")
    (loop,) = strt.explain(unmarked).fallbacks
    assert (loop.op, loop.location) == ("stablehlo.while", "/models/net.py:10:4")


def test_an_update_in_place_needs_no_action():
    updating = HOSTED.replace("it sorts 32 elements", "it updates the carried tensor in place")
    (fallback,) = strt.explain(updating).fallbacks
    assert fallback.hint.startswith("Nothing to do")
    assert "placement" not in fallback.hint


def test_a_refused_loop_names_each_op_inside_that_caused_it():
    report = strt.explain(REFUSED)
    small, fft, factor = report.fallbacks
    assert (small.op, small.cause) == ("stablehlo.negate", "")
    assert {fft.op, factor.op} == {"stablehlo.while"}
    assert fft.reason == factor.reason == "it contains stablehlo.fft: TensorRT has no layer for it"
    assert (fft.location, factor.location) == ("/models/net.py:12:4 (mix (a+b)/fft)", "/models/net.py:120:4")
    assert "DFT" in fft.hint
    assert "factor" in factor.hint
    assert factor.cause.startswith("stablehlo.cholesky: ")
    assert f"{factor.cause}\n      at {factor.location}\n      hint: {factor.hint}" in str(report)


def test_the_table_gives_verdicts_times_and_reasons():
    report = strt.explain(HOSTED)
    assert str(report).splitlines()[0].endswith("; 3 engines unchecked")
    assert re.search(r"engine_2 +TensorRT +unchecked", str(report))
    assert " ms" not in str(report)

    text = str(measured(report))
    assert "unchecked" not in text
    assert "Whole program: proposal 0.400 ms (chosen), all XLA 0.750 ms" in text
    assert re.search(r"engine_0 ×5 +TensorRT +agrees .* 0\.020 ms +0\.050 ms", text)
    assert re.search(r"engine_1 ×5 +XLA +disagrees .* - +- ", text)
    assert "engine_0: its engine is faster\n    check: the largest error is 1e-07" in text
    assert "engine_1: its results differ from XLA's" in text


def test_json_keeps_verdicts_times_and_costs():
    report = measured(strt.explain(HOSTED))
    assert dataclasses.asdict(strt.Report.from_json(report.to_json()).placement) == dataclasses.asdict(
        report.placement
    )


COUNTED = """
func.func @main(%x: tensor<100xf32>, %given: tensor<i32>) -> tensor<100xf32> {{
  %start = stablehlo.constant dense<{start}> : tensor<i32>
  %fixed = stablehlo.constant dense<{limit}> : tensor<i32>
  %out:3 = stablehlo.while(%i = %start, %n = %{bound}, %h = %x) : tensor<i32>, tensor<i32>, tensor<100xf32>
  cond {{
    %more = stablehlo.compare {test}, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  }} do {{
    %step = stablehlo.constant dense<{step}> : tensor<i32>
    %next = stablehlo.{update} %i, %step : tensor<i32>
    %y = stablehlo.tanh %h : tensor<100xf32>
    stablehlo.return %next, %n, %y : tensor<i32>, tensor<i32>, tensor<100xf32>
  }}
  return %out#2 : tensor<100xf32>
}}
"""


@pytest.mark.parametrize(
    ("start", "test", "limit", "update", "step", "bound", "trips"),
    [
        (2, "LT", 9, "add", 3, "fixed", len(range(2, 9, 3))),
        (0, "LE", 6, "add", 2, "fixed", len(range(0, 7, 2))),
        (9, "GT", 0, "subtract", 2, "fixed", len(range(9, 0, -2))),
        (4, "GE", 0, "add", -1, "fixed", len(range(4, -1, -1))),
        (0, "LT", 9, "add", 1, "given", 1),
        (0, "LT", 9, "subtract", 1, "fixed", 1),
        (1, "LT", 9, "multiply", 2, "fixed", 1),
    ],
)
def test_a_loop_counts_its_evident_trips(start, test, limit, update, step, bound, trips):
    text = COUNTED.format(start=start, test=test, limit=limit, update=update, step=step, bound=bound)
    (segment,) = strt.explain(text).segments
    assert segment.flops == trips * (100 + 2)


@pytest.mark.parametrize(
    ("function", "elements"),
    [
        (lambda x: x.T, 2 * 600),
        (lambda x: x.reshape(-1), 0),
        (lambda x: x[:2], 2 * 60),
        (lambda x: x + x, 3 * 600),
    ],
)
def test_an_op_costs_the_bytes_that_it_touches(function, elements):
    (segment,) = strt.explain(jax.jit(function).lower(np.ones((20, 30), np.float32))).segments
    assert segment.moved_bytes == 4 * elements
