"""Fills the templates in pages/. Whatever is put in stays text."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from vln_copilot_ros.core.files import replacing


def write_page(
    template: str, path: Path, filters: Mapping[str, Callable[..., Any]], **content: object
) -> None:
    pages = Environment(
        loader=PackageLoader(__package__, "pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(filters)
    page = pages.get_template(template).render(content)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
