"""MkDocs hooks that let the pages stay as they are read in the repository.

The site gains every file outside docs/ that a page links to, with the README as its front page.
"""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
README = ROOT / "README.md"
LINK = re.compile(r"(?<=\]\()(?![a-z]+:)[^)#\s]+")  # A link's relative path, less any anchor.
CODE = re.compile(r"`[^`\n]+`")


def place_of(path: Path) -> str:
    """Where a file of the repository is in the site."""
    if path == README:
        return "index.md"
    return os.path.relpath(path, DOCS if path.is_relative_to(DOCS) else ROOT)


def on_files(files: Files, config: object) -> Files:
    waiting = [README, *DOCS.rglob("*.md")]
    seen = set(waiting)
    for path in waiting:
        if not path.is_relative_to(DOCS):
            files.append(File.generated(config, place_of(path), abs_src_path=str(path)))
        links = LINK.findall(path.read_text(encoding="utf-8")) if path.suffix == ".md" else []
        found = {(path.parent / link).resolve() for link in links} - seen
        seen |= found
        waiting += sorted(one for one in found if one.is_file())
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    source = Path(page.file.abs_src_path).resolve()

    def moved(link: re.Match[str]) -> str:
        target = (source.parent / link[0]).resolve()
        return os.path.relpath(place_of(target), Path(place_of(source)).parent)

    # In a table, GitHub needs a backslash before a pipe in code, which MkDocs would show.
    return CODE.sub(lambda code: code[0].replace("\\|", "|"), LINK.sub(moved, markdown))
