"""The manual's examples run, its links and commands exist, and its API reference is current."""

import re
import shlex
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest

from embryokit.cli import build_parser, main
from scripts import write_api_reference

ROOT = Path(__file__).parents[1]
PAGES = [
    *sorted(ROOT.glob("*.md")),
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("datasets/*.md")),
]
# The first repeats a whole genetic search in each fold, and the second never ends.
ONLY_PARSED = ("compare", "serve")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for language, block in re.findall(r"^```(python|sh)\n(.*?)^```", read(page), re.M | re.S):
        if language == "python":
            exec(compile(block, page.name, "exec"), namespace)
            continue
        for line in re.findall(r"^embryokit (.*)", block.replace("\\\n", ""), re.M):
            words = shlex.split(line, comments=True)
            build_parser().parse_args(words)
            if page.name == "guide.md" and words[0] not in ONLY_PARSED:
                assert main([*words, "--jobs=1"]) == 0, line


def test_links_lead_to_files_and_headings():
    broken = []
    for page in [*PAGES, *ROOT.glob("docs/api/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken


def test_the_named_benchmarks_and_scripts_exist():
    text = "".join(map(read, PAGES))
    modules = set(re.findall(r"\b(?:benchmarks|scripts)\.[a-z_]+", text))
    assert modules and not [name for name in modules if find_spec(name) is None]


def test_the_api_reference_is_current():
    stored = {path.name: read(path) for path in write_api_reference.FOLDER.glob("*.md")}
    current = write_api_reference.pages()
    stale = [name for name in stored | current if stored.get(name) != current.get(name)]
    assert not stale, "run python -m scripts.write_api_reference"


def read(page):
    return page.read_text(encoding="utf-8")


@cache
def anchors(page):
    headings = re.findall(r"^#+ (.*)", read(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
