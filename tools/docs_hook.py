"""A MkDocs hook that fills in the generated parts of pages, and makes links to source files work.

The pages are plain Markdown, so that they also read well on the repository's web page:

- A line `<!-- generate: NAME -->` becomes the text that `docs_reference.GENERATORS[NAME]` returns.
- A line `<!-- include: PATH -->` becomes that file of the repository, as a code block.
- A relative link to a file or folder outside docs/ leads to a copy under source/ in the site.

A link to a missing file is a warning, which fails a strict build. So is a link such as
[`Agent.load`](agent.py), whose text is a name that the Python file does not define.
"""

import logging
import posixpath
import re
from functools import partial
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

from docs_reference import GENERATORS, code_block

_MARKER = re.compile(r"^<!-- (generate|include): (\S+) -->$", re.MULTILINE)
_CODE_OR_LINK = re.compile(
    r"^(?P<fence>`{3,}).*?^(?P=fence)$"
    r"|\[(?P<text>[^\[\]]*)\]\((?P<target>[^()\s:#]+)(?P<anchor>#[^()\s]*)?\)",
    re.MULTILINE | re.DOTALL,
)
_UNSEARCHED = "---\nsearch: {exclude: true}\n---\n"
_log = logging.getLogger("mkdocs.hooks.docs")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Rewrite each page, and add a page for each source file that a page links to."""
    site = _Site(Path(config.docs_dir).resolve())
    for page in files.documentation_pages():
        text = _MARKER.sub(site.expand_marker, page.content_string)
        page.content_string = site.rewrite_links(text, site.docs / page.src_uri)
    for uri, text in site.source_pages.items():
        files.append(File.generated(config, uri, content=_UNSEARCHED + text))
    return files


class _Site:
    """Maps the repository's paths to the site's pages."""

    def __init__(self, docs: Path) -> None:
        self.docs = docs
        self.root = docs.parent
        self.source_pages: dict[str, str] = {}

    def expand_marker(self, marker: re.Match[str]) -> str:
        verb, name = marker.groups()
        return GENERATORS[name]() if verb == "generate" else code_block(self.root / name)

    def rewrite_links(self, text: str, origin: Path) -> str:
        """Turn links that are relative to the file `origin` into links between pages."""
        return _CODE_OR_LINK.sub(partial(self._rewrite_link, origin), text)

    def _rewrite_link(self, origin: Path, link: re.Match[str]) -> str:
        if link["fence"]:
            return link[0]
        target = (origin.parent / link["target"]).resolve()
        if not (target.is_relative_to(self.root) and target.exists()):
            _log.warning("%s links to %s, which does not exist", origin.name, link["target"])
            return link["text"]
        if name := _find_undefined_name(link["text"], target):
            _log.warning("%s names %s, which %s does not define", origin.name, name, target.name)
        uri = self._page_uri(target)
        if not target.is_relative_to(self.docs) and uri not in self.source_pages:
            self.source_pages[uri] = ""  # Reserved first, since two files may link to each other.
            self.source_pages[uri] = self._render_source(target)
        relative = posixpath.relpath(uri, posixpath.dirname(self._page_uri(origin)) or ".")
        return f"[{link['text']}]({relative}{link['anchor'] or ''})"

    def _page_uri(self, path: Path) -> str:
        if path.is_relative_to(self.docs):
            return path.relative_to(self.docs).as_posix()
        # MkDocs leaves out names that begin with a dot.
        return f"source/{path.relative_to(self.root).as_posix()}.md".replace("/.", "/_")

    def _render_source(self, path: Path) -> str:
        title = f"# `{path.relative_to(self.root).as_posix()}`\n\n"
        if path.is_dir():
            names = sorted(child.name for child in path.iterdir() if child.name != "__pycache__")
            listing = "\n".join(f"- [{name}]({path.name}/{name})" for name in names)
            return title + self.rewrite_links(listing, path)
        if path.suffix == ".md":
            return self.rewrite_links(path.read_text(encoding="utf-8"), path)
        return title + code_block(path)


def _find_undefined_name(link_text: str, target: Path) -> str | None:
    """The first part of a dotted name in backticks that the Python file `target` lacks."""
    name = re.fullmatch(r"`([\w.]+)`", link_text)
    if not name or target.suffix != ".py" or name[1].endswith(".py"):
        return None
    source = target.read_text(encoding="utf-8")
    defined = re.findall(r"^ *(?:def|class) (\w+)|^(\w+)(?::| =)", source, re.MULTILINE)
    known = {function or constant for function, constant in defined}
    return next((part for part in name[1].split(".") if part not in known), None)
