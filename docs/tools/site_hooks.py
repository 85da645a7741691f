"""MkDocs hooks that give the site the layout of the repository, so that the same links work in both.

The site also gets a page for each public class and function, and a listing of each other file that a page links to.
"""

import importlib
import inspect
import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File, Files, InclusionLevel
from pygments.formatters import HtmlFormatter

ROOT = Path(__file__).parents[2]
MODULES = ["gridclust", "gridclust.distributed", "gridclust.plot", "gridclust.datasets"]
PUBLIC_NAMES = [
    f"{module.__name__}.{name}"
    for module in map(importlib.import_module, MODULES)
    for name in sorted(module.__all__)
    if not inspect.ismodule(getattr(module, name))
]
LINK = re.compile(r"\]\(([\w./-]+)\)")
LINK_TO_DOCSTRING = re.compile(r"\[`([\w.]+)`\]\(\.\./src/gridclust/[\w./]+\)")
ROLE = re.compile(r":(?:class|func|meth|attr):<code>~?(?:gridclust\.)?([\w.]+)</code>")


class Listing(File):
    """A page that shows a source file, or the names in a folder."""

    def is_documentation_page(self):
        return True


def on_config(config):
    reference = next(entry["Reference"] for entry in config.nav if "Reference" in entry)
    reference += [{name.removeprefix("gridclust."): f"api/{name}.md"} for name in PUBLIC_NAMES]


def on_files(files, config):
    site = Files(file for file in files if file.src_dir != config.docs_dir)  # those of the theme
    in_docs = [file for file in files if file.src_dir == config.docs_dir and file.inclusion.is_included()]
    for path in ["README.md", "CHANGELOG.md", *[f"docs/{file.src_uri}" for file in in_docs]]:
        site.append(File(path, str(ROOT), config.site_dir, config.use_directory_urls))
    for page in site.documentation_pages():
        for target in LINK.findall(LINK_TO_DOCSTRING.sub("", page.content_string)):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(page.src_uri), target))
            if path not in site.src_uris and (ROOT / path).exists():
                site.append(make_listing(path, config))
    for name in PUBLIC_NAMES:
        site.append(File.generated(config, f"api/{name}.md", content=f"::: {name}"))
    site.append(File.generated(config, "pygments.css", content=HtmlFormatter().get_style_defs(".highlight")))
    return site


def make_listing(path, config):
    source = ROOT / path
    if source.is_dir():
        text = "\n".join(sorted(file.name for file in source.iterdir() if file.is_file()))
    else:
        text = source.read_text("utf-8")
    content = f"# {path}\n\n````{source.suffix[1:]}\n{text}\n````\n"
    return Listing.generated(config, path, content=content, inclusion=InclusionLevel.NOT_IN_NAV)


def on_page_markdown(markdown, **_):
    """In the repository a public name links to the file with its docstring. Here it links to its page."""
    return LINK_TO_DOCSTRING.sub(r"[`\1`](../api/gridclust.\1.md)", markdown)


def on_page_content(html, page, **_):
    """Turn a role in a docstring, such as :class:`DBSCAN`, into a link if its target is on the site."""

    def link(role):
        is_own_method = role[0].startswith((":meth:", ":attr:")) and "." not in role[1]
        owner = page.file.name if is_own_method else "gridclust"
        return f'<autoref identifier="{owner}.{role[1]}" optional><code>{role[1]}</code></autoref>'

    return ROLE.sub(link, html)
