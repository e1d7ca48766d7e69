"""What CONTRIBUTING.md promises of the code as a whole."""

import ast
import re
from collections import defaultdict

from tests.conftest import ROOT

PACKAGE = ROOT / "npu_tui"


def test_no_two_public_classes_share_a_name():
    files = defaultdict(list)
    for path in PACKAGE.rglob("*.py"):
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                files[node.name].append(str(path.relative_to(PACKAGE)))
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}


def test_the_map_names_every_folder_and_only_files_that_exist():
    page = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `([\w/]+)/` \|.*\|(.*)\|$", page, re.MULTILINE)
    folders = {str(path.parent.relative_to(PACKAGE)) for path in PACKAGE.glob("*/**/__init__.py")}
    assert {folder for folder, _ in rows} == folders
    named = [f"{folder}/{file}" for folder, files in rows for file in re.findall("`(.*?)`", files)]
    named += re.findall(r"`(\w+/[\w/]+\.(?:py|yaml))`", page)
    assert [name for name in named if not (PACKAGE / name).exists() and not (ROOT / name).exists()] == []


def test_every_link_in_the_docs_leads_somewhere():
    broken = []
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for file, _, anchor in re.findall(
            r"\]\((?!http)([^)#]*)(#([^)]*))?\)", page.read_text(encoding="utf-8")
        ):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
