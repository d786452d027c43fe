"""The performance report in its three forms, the page in a real browser."""

import json
from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest
from support import need, need_program

import npu_mlir
from npu_mlir.cli import npuc

HOSTILE = '</title></script><img src=x onerror="window.ran=1">{{ 7*7 }}&amp;'


def compiled(target="bayes", batch=1, **options):
    """A narrow first layer, one that fills the matrix engine, a large dense one and a softmax."""
    rng, graph = np.random.default_rng(0), npu_mlir.Graph()
    x = graph.input("x", (batch, 32, 32, 3))
    x = graph.conv2d(x, rng.standard_normal((7, 7, 3, 32)), padding="same", name="stem")
    x = graph.conv2d(x, rng.standard_normal((5, 5, 32, 64)), padding="same", name=HOSTILE)
    x = graph.dense(graph.mean(x, (1, 2)), rng.standard_normal((64, 8192)), name="wide")
    graph.output("y", graph.softmax(x, name="softmax"))
    data = rng.standard_normal((2, batch, 32, 32, 3))
    return npu_mlir.compile(graph, target, calibration=data, effort="quick", **options)


@pytest.fixture(scope="module")
def model():
    return compiled()


@pytest.fixture(scope="module")
def report(model):
    return npu_mlir.perf(model, name=HOSTILE)


def test_the_figures_add_up(model, report):
    record = json.loads(json.dumps(report.to_json(), allow_nan=False))
    assert record["macs"] == sum(layer.macs for layer in model.layers)
    assert sum(x["latency_us"] for x in record["layers"]) == pytest.approx(record["latency_us"])
    assert record["fps"] == pytest.approx(1e6 / record["latency_us"])
    parts = record["intervals"]
    assert sum(parts["loading"]) * parts["length_us"] / 1e6 == pytest.approx(record["loaded_bytes"])
    assert np.mean(parts["matrix_utilization"]) == pytest.approx(record["utilization"]["matrix"])


def test_a_batch_counts_as_frames():
    report = npu_mlir.perf(compiled(batch=2))
    assert report.fps == pytest.approx(2e6 / report.latency_us)


def test_advice_names_each_kind_of_loss(report):
    (launching,) = (advice for advice in report.advice if advice.kind == "launch overhead")
    overhead = report.estimate.npu.layer_overhead_us
    assert launching.lost_us == pytest.approx(report.estimate.launches * overhead)
    kinds = {advice.layer: advice.kind for advice in report.advice if advice is not launching}
    assert kinds["stem"] == "padding waste"
    assert kinds["wide"] == "bandwidth bound"
    assert kinds["softmax"] == "CPU fall-back"
    assert HOSTILE not in kinds


def test_advice_on_small_channel_mode_helps():
    before, after = (
        npu_mlir.perf(compiled("ascend310b", small_channel=on)) for on in (False, True)
    )
    assert any("small_channel" in advice.text for advice in before.advice)
    assert not any("small_channel" in advice.text for advice in after.advice)
    assert after.latency_us < before.latency_us


def test_no_two_slices_of_a_track_overlap(report):
    tracks = defaultdict(list)
    for event in report.to_trace()["traceEvents"]:
        if event["ph"] == "X":
            tracks[event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
    assert sum(map(len, tracks.values())) == len(report.estimate.events + report.estimate.layers)
    assert all(a[1] <= b[0] + 1e-9 for track in tracks.values() for a, b in pairwise(track))


def test_the_command(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("m.npum")
    assert npuc.main(["perf", "m.npum", "-o", "a.json", "-o", "a.trace.json", "-o", "a.html"]) == 0
    assert "Estimate for bayes" in capsys.readouterr().out
    assert json.loads((tmp_path / "a.json").read_text())["is_estimate"]
    assert "traceEvents" in json.loads((tmp_path / "a.trace.json").read_text())
    for words, message in (("-o a.pdf", "end it in .html"), ("--opt O0", "compiled already")):
        assert npuc.main(["perf", "m.npum", *words.split()]) == 1
        assert message in capsys.readouterr().err


def test_a_cpu_has_no_estimate():
    with pytest.raises(npu_mlir.CompileError, match="npuc bench"):
        npu_mlir.perf(compiled("host"))


def test_a_model_with_nothing_to_do():
    graph = npu_mlir.Graph()
    graph.output("y", graph.reshape(graph.input("x", (1, 4)), (2, 2)))
    assert "Estimated latency" in npu_mlir.perf(graph, target="bayes").to_html()


def test_the_page_in_chromium(report, tmp_path):
    report.save(path := tmp_path / "report.html")
    layers, requests, errors = report.estimate.layers, [], []
    with need("playwright.sync_api").sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=need_program("chromium")).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(path.as_uri())

        names = page.locator("td.name")
        assert names.all_text_contents() == [layer.name for layer in layers]
        assert page.title().startswith(HOSTILE)
        assert page.locator("img").count() == 0

        slowest = [layer.name for layer in sorted(layers, key=lambda layer: -layer.latency_us)]
        page.get_by_role("button", name="Latency").click()
        assert names.all_text_contents() == slowest
        page.get_by_role("button", name="Latency").click()
        assert names.all_text_contents()[-1] == slowest[0]

        bar = page.locator(".lane.matrix rect").first
        bar.click()
        assert page.locator("tr:target td.name").text_content() == "stem"
        width = bar.bounding_box()["width"]
        page.locator("#zoom").fill("2")
        assert bar.bounding_box()["width"] > 3 * width
        assert page.locator(".memory rect").count() == len(report.estimate.tensors)
    assert (requests, errors) == ([path.as_uri()], [])


def test_copies_that_other_layers_hide_are_no_loss():
    chip = npu_mlir.load_target("bernoulli2").with_(local_bytes=8192, layer_overhead_us=0.01)
    rng, graph = np.random.default_rng(0), npu_mlir.Graph()
    x = graph.input("x", (1, 24, 24, 16))
    x = graph.conv2d(x, rng.standard_normal((3, 3, 16, 16)), padding="same")
    graph.output("y", graph.op("MaxPool", x, ksize=(2, 2), strides=(2, 2)))
    data = rng.standard_normal((2, 1, 24, 24, 16))
    report = npu_mlir.perf(npu_mlir.compile(graph, chip, calibration=data, integer_io=True))
    pool = report.estimate.layers[-1]
    assert pool.transfer_us - pool.compute_us > max(pool.latency_us, 0.01 * report.latency_us)
    for advice in report.advice:
        assert advice.lost_us <= report.estimate.layers[advice.index].latency_us
