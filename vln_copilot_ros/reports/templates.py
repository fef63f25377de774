"""Renders the Jinja templates in pages/."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from vln_copilot_ros.core.files import replacing


def write_page(template: str, path: Path, **content: object) -> None:
    """Render a template to a file. `content` is escaped, so users' text never becomes markup."""
    pages = Environment(
        loader=PackageLoader(__package__, "pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(pages.get_template(template).generate(content))
