"""The lit suite, and a lint for the directives that FileCheck would skip without a word."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import need

from npu_mlir.passes.pipeline.registry import OWN_PASSES

SUITE = Path(__file__).parents[1] / "lit"
SUFFIXES = r"(-(NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT-\d+))?(\{LITERAL\})?"


def dead_directives(text):
    """The comments that look like directives, but which no RUN line of the file will check."""
    runs = " ".join(re.findall(r"RUN:(.*)", text))
    prefixes = set()
    for arguments in re.findall(r"\bfilecheck\b((?:(?!filecheck)[^|])*)", runs):
        given = re.findall(r"--check-prefix(?:es)?[= ]([\w,-]+)", arguments)
        prefixes.update(",".join(given).split(",") if given else ["CHECK"])
    alive = "|".join(["RUN", "REQUIRES", "COM", *(prefix + SUFFIXES for prefix in prefixes)])
    stems = "|".join({"CHECK", *prefixes})
    lookalike = rf"[A-Z][A-Z0-9_-]{{2,}}(\{{\w+\}})?:|(?i:{stems})[\w-]* ?:|({stems})(-[A-Z]+)? "
    comments = re.findall(r"^\s*//\s*(.*)", text, re.MULTILINE)
    return [c for c in comments if re.match(lookalike, c) and not re.match(f"({alive}):", c)]


def run_lit(*arguments):
    lit = Path(sys.executable).with_name("lit")
    done = subprocess.run([lit, "-sv", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_lit_suite():
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, Path(__file__).with_name("warm_tools.py"), folder]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout.readline() == b"ready\n"
                run_lit(SUITE, f"--param=tools={folder}")
            finally:
                server.kill()


def test_what_lit_passes_over_without_pytorch():
    need("torch")
    run_lit(*(file for file in SUITE.rglob("*.mlir") if "REQUIRES: torch" in file.read_text()))


@pytest.mark.parametrize("name", OWN_PASSES)
def test_each_pass_has_a_file_that_runs_it(name):
    folder = OWN_PASSES[name].split(".")[2]
    files = list((SUITE / "passes").rglob(f"{name}.mlir"))
    assert files, f"write lit/passes/{folder}/{name}.mlir"
    runs = " ".join(re.findall(r"RUN:(.*)", "".join(map(Path.read_text, files))))
    assert re.search(rf"(--|[ ',\"]){name}(?![\w-])", runs)


def test_every_directive_is_checked():
    files = [*SUITE.rglob("*.mlir"), *SUITE.rglob("*.test")]
    dead = {str(file): found for file in files if (found := dead_directives(file.read_text()))}
    assert files
    assert dead == {}


@pytest.mark.parametrize(
    "line", ["CHECK-NXT: a", "CHEK: a", "CHECK : a", "CHECK-NOT a", "check: a", "OTHER: a"]
)
def test_lint_finds_a_dead_directive(line):
    text = f"// RUN: npu-opt %s | filecheck %s\n// CHECK-NEXT: a\n// Prose: fine.\n// {line}\n"
    assert dead_directives(text) == [line]
