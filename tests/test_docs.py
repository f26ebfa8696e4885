"""Run the manual's examples. Each page's blocks run in order, in a folder of their own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    """`console` blocks are left out: they install the package, or need the benchmarks' data."""
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    texts = {page.name: page.read_text("utf-8") for page in PAGES}
    recipes = texts.pop("recipes.md").split("\n## ")  # each stands alone
    texts |= {recipe.partition("\n")[0].lower(): recipe for recipe in recipes}
    code = {name: "\n".join(pattern.findall(text)) for name, text in texts.items()}
    return [pytest.param(text, id=name) for name, text in code.items() if text]


@pytest.mark.parametrize("code", examples("python"))
def test_python_examples(code, tmp_path):
    for extra in re.findall(r"^import (spacy)|(AnnoyIndexer)\(", code, re.MULTILINE):
        pytest.importorskip(extra[0] or "annoy")
    if "dask" in code:
        pytest.importorskip("distributed")
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.parametrize("code", examples("sh"))
def test_shell_examples(code, tmp_path):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    subprocess.run(
        ["bash", "-ec", code], cwd=tmp_path, env={**os.environ, "PATH": path}, check=True
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
