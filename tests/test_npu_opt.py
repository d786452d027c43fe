"""The pass driver, with passes of the test's own that show what it does with them."""

import re
from dataclasses import dataclass

import pytest

from npu_mlir import Plugin, load_plugin
from npu_mlir.cli import opt
from npu_mlir.diagnostics import warn
from npu_mlir.ir.locations import remark
from npu_mlir.ir.passes import Pass, Pipeline, parse_pipeline
from npu_mlir.passes.pipeline.registry import PASSES, find_pass

SOURCE = """func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  // EXPECTATIONS
  %a = tf.Relu %x : tensor<2xf32> loc("first")
  %b = tf.Neg %a : tensor<2xf32> loc("second")
  return %b : tensor<2xf32>
}
"""


@dataclass(frozen=True)
class Say(Pass):
    """Warns of a word."""

    name = "say"
    word: str = "nothing"

    def run(self, function):
        warn(f"said {self.word}")
        remark(function.body.first_op, "looked at")


@dataclass(frozen=True)
class Chatter(Pipeline):
    name = "chatter"

    def stages(self):
        yield from (Say("this"), Say("that"))


@dataclass(frozen=True)
class Disorder(Pass):
    name = "disorder"

    def run(self, function):
        first = function.body.detach_op(function.body.first_op)
        function.body.insert_op_before(first, function.terminator)


@pytest.fixture
def npu_opt(own_plugins, tmp_path, monkeypatch, capsys):
    load_plugin(Plugin(passes=[Say, Chatter, Disorder]))
    monkeypatch.chdir(tmp_path)

    def run(*words, expectations=""):
        (tmp_path / "in.mlir").write_text(SOURCE.replace("EXPECTATIONS", expectations))
        return opt.main([*words, "in.mlir"]), *capsys.readouterr()

    return run


def test_flags_and_pipelines_run_in_the_order_given(npu_opt):
    pipeline = "builtin.module(func.func(say{word='b c'},chatter))"
    status, _, errors = npu_opt("--say=word=a", "-p", pipeline, "-say")
    said = [line.removeprefix("in.mlir: warning: said ") for line in errors.splitlines()]
    assert (status, said) == (0, ["a", "b c", "this", "that", "nothing"])


def test_dumps_and_timings_stay_off_stdout(npu_opt):
    _, plain, _ = npu_opt()
    _, output, errors = npu_opt("--chatter", "--print-ir-after-all", "--timing", "--remarks")
    assert output == plain
    assert errors.count("IR Dump After say") == 2
    assert errors.count("in.mlir:3: remark: first: looked at") == 1
    assert "%  say" in errors


def test_a_pass_that_breaks_the_module_is_named(npu_opt):
    status, output, errors = npu_opt("--disorder", "--say")
    assert (status, output) == (1, "")
    assert errors.startswith("in.mlir:4: error: layer 'second'")
    assert errors.endswith("(left so by disorder)\n")


@pytest.mark.parametrize(
    ("expectations", "status"),
    [
        ("expected-warning {{said}}", 0),
        ("expected-remark @below {{looked}}\n// expected-warning {{said}}", 0),
        ("expected-remark @+1 {{looked}}\n// expected-warning {{said}}", 1),
        ("expected-warning {{sang}}", 1),
        ("", 1),
    ],
)
def test_warnings_and_remarks_are_verified(npu_opt, expectations, status):
    assert npu_opt("--say", "--verify-diagnostics", expectations=expectations)[0] == status


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-p", "sayy"], "no pass 'sayy'; did you mean 'say'?"),
        (["--say=wrd=1"], "did you mean 'word'?"),
        (["--say", "--print-ir-after=chatter"], "not a pass that will run"),
        (["--calibrate"], "write calibrate{data=...}"),
        (["--weights", "none.npz"], "none.npz: No such file"),
    ],
)
def test_mistakes_get_one_line(npu_opt, words, message):
    status, _, errors = npu_opt(*words)
    assert (status, errors.count("\n")) == (1, 1)
    assert message in errors


def test_a_misspelt_flag_gets_a_suggestion(npu_opt, capsys):
    with pytest.raises(SystemExit):
        npu_opt("--chater")
    assert "did you mean '--chatter'?" in capsys.readouterr().err


def test_every_pass_is_listed_under_its_own_name(npu_opt):
    assert "say{word=nothing}\n    Warns of a word." in npu_opt("--list-passes")[1]
    assert [find_pass(name).name for name in PASSES] == list(PASSES)


def test_listed_defaults_can_be_given_as_options(npu_opt):
    (heading,) = re.findall(r"^compile\{.*", npu_opt("--list-passes")[1], re.MULTILINE)
    given = parse_pipeline(re.sub(r"[\w-]+=\.\.\.", "", heading), find_pass)
    assert given == [find_pass("compile")()]
