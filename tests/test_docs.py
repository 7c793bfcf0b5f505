"""The examples in the README and the manual run, and their links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from embryokit.cli import build_parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    for line in re.findall(r"^embryokit ((?:.*\\\n)*.*)", "".join(blocks(text, "sh")), re.M):
        build_parser().parse_args(shlex.split(line.replace("\\\n", ""), comments=True))
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for block in blocks(text, "python"):
        exec(compile(block, page.name, "exec"), namespace)


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)
