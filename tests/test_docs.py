"""The manual's snippets run, and its generated pages are current."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import stand_ins

import npu_mlir
from npu_mlir import plugins
from npu_mlir.cli import npuc, opt, translate
from npu_mlir.cli.reference import PAGES

ROOT = Path(__file__).parent.parent
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r'^```(\w*)(?: (title|output)="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
TOOLS = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
COMMANDS = {"npuc": npuc.main, "npu-opt": opt.main, "npu-translate": translate.main}

# It trains a model, and compat/test_gxnpuc.py judges the result.
WITH_ITS_OWN_TEST = ROOT / "docs/gxnpuc.md"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plugins, "_loaded", {})
    monkeypatch.setattr(sys, "path", list(sys.path))


def run_line(line):
    """Our commands run in this process, which saves starting Python for each line."""
    program, *words = shlex.split(line, comments=True)
    if program in COMMANDS and "|" not in words:
        assert COMMANDS[program](words) == 0, line
        plugins._loaded.clear()
    else:
        subprocess.run(["bash", "-eo", "pipefail", "-c", line], env=TOOLS, check=True)
    assert all(Path(name).stat().st_size for name in re.findall(r" -o (\S+)", line))


def assert_shows(listing, written):
    """Its lines stand in the file, in order. In them, `...` stands for anything."""
    lines = iter(written.splitlines())
    for line in listing.splitlines():
        pattern = ".*".join(map(re.escape, line.strip().split("...")))
        assert line.strip() == "..." or any(re.fullmatch(pattern, x.strip()) for x in lines), line


def follow(text, variables):
    """Do as a reader would. Of transcripts, which also show installs and benchmarks, ours run."""
    for language, role, title, block in FENCE.findall(text):
        if role == "output":
            assert_shows(block, Path(title).read_text())
        elif title:
            Path(title).write_text(block)
        elif language == "python":
            exec(block, variables)
            assert not variables.get("status")
        elif language == "sh":
            for line in filter(None, block.replace("\\\n", " ").splitlines()):
                run_line(line)
        elif language == "console":
            for line in re.findall(r"^\$ (npu.*)", block, re.MULTILINE):
                run_line(line)
        elif language == "c":
            variables["run_c"](block)
        else:
            assert not language, f"no test reads this {language} block; give it a title and a use"


@pytest.mark.parametrize(
    "page",
    [page for page in MANUAL if "```" in page.read_text() and page != WITH_ITS_OWN_TEST],
    ids=lambda page: page.name,
)
def test_snippets_run(page):
    prepare = getattr(stand_ins, page.stem.lower().replace("-", "_"), dict)
    follow(page.read_text(), {"np": np, "npu_mlir": npu_mlir, **(prepare() or {})})


def test_an_installed_plugin_needs_no_loading(tmp_path, monkeypatch):
    page = (ROOT / "docs/plugins.md").read_text()
    (project,) = (text for *_, title, text in FENCE.findall(page) if title == "pyproject.toml")
    ((group, entries),) = tomllib.loads(project)["project"]["entry-points"].items()
    (installed := tmp_path / "demo-1.0.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: demo\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(f"[{group}]\ndemo = {entries['demo']}\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(plugins, "_installed", cache(plugins._installed.__wrapped__))
    follow(re.sub(r"--load demo.py|npu_mlir.load_plugin\(.*", "", page), {"npu_mlir": npu_mlir})
    assert "custom.cube" in Path("net.ops").read_text()
    assert "in0[i] * in0[i] * in0[i]" in Path("net.c").read_text()


@pytest.mark.parametrize("page", PAGES)
def test_generated_pages_are_current(page):
    written = (ROOT / "docs" / f"{page}.md").read_text()
    assert written == "\n".join(PAGES[page]()) + "\n", "run make docs"


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", FENCE.sub("", page.read_text()))
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
