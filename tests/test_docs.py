"""The manual's snippets run, and its generated pages are current."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from npu_mlir.cli.reference import PAGES

ROOT = Path(__file__).parent.parent
FENCE = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
TOOLS = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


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
