"""The manual's snippets run, and its generated pages are current."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import stand_ins

import npu_mlir
from npu_mlir.cli import npuc
from npu_mlir.cli.reference import PAGES

ROOT = Path(__file__).parent.parent
FENCE = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
TOOLS = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

# The tutorial's test is below; the others are in test_npuc.py and compat/test_gxnpuc.py.
WITH_OWN_TESTS = ("writing-a-pass", "cli", "gxnpuc")


def snippets(page):
    blocks = FENCE.findall(page.read_text())
    return [(language, text) for language, _, text in blocks if language in ("sh", "python")]


def run_line(line):
    """npuc runs in this process, which saves starting Python for each line."""
    program, *arguments = shlex.split(line, comments=True)
    if program == "npuc":
        assert npuc.main(arguments) == 0, line
    else:
        subprocess.run(["bash", "-eo", "pipefail", "-c", line], env=TOOLS, check=True)


@pytest.mark.parametrize(
    "page",
    [p for p in sorted(ROOT.glob("docs/*.md")) if snippets(p) and p.stem not in WITH_OWN_TESTS],
    ids=lambda page: page.name,
)
def test_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prepare = getattr(stand_ins, page.stem.replace("-", "_"), dict)
    variables = {"np": np, "npu_mlir": npu_mlir, **(prepare() or {})}
    for language, text in snippets(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), variables)
            assert not variables.get("status")
        else:
            for line in filter(None, text.replace("\\\n", " ").splitlines()):
                run_line(line)
            assert all(Path(name).stat().st_size for name in re.findall(r" -o (\S+)", text))


def test_the_tutorial_works_from_an_empty_folder(tmp_path):
    blocks = FENCE.findall((ROOT / "docs/writing-a-pass.md").read_text())
    for language, title, text in blocks:
        if title:
            (tmp_path / title).write_text(text)
        else:
            assert language == "sh"
            subprocess.run(
                ["bash", "-eo", "pipefail", "-c", text], cwd=tmp_path, env=TOOLS, check=True
            )
    assert (tmp_path / "model.npum").exists()


@pytest.mark.parametrize("page", PAGES)
def test_generated_pages_are_current(page):
    written = (ROOT / "docs" / f"{page}.md").read_text()
    assert written == "\n".join(PAGES[page]()) + "\n", "run make docs"


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", FENCE.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
