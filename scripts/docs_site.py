"""MkDocs hooks, which bring into the site what the repository keeps outside docs/."""

import re
import shutil
import tomllib
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import event_priority
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
PACKAGES = ROOT / ".site_cache"
OUTSIDE_PAGES = {"index.md": ROOT / "README.md", "changelog.md": ROOT / "CHANGELOG.md"}
LINK = re.compile(r"(?<=\]\()[^)#:]+(?=[)#])")


@event_priority(100)  # before mkdocstrings looks for them
def on_config(config: MkDocsConfig) -> None:
    """Copy each package to its place in the namespace, since mkdocstrings goes by the names of folders."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    shutil.rmtree(PACKAGES, ignore_errors=True)
    for package, folder in project["tool"]["setuptools"]["package-dir"].items():
        place = PACKAGES.joinpath(*package.split("."))
        shutil.copytree(ROOT / folder, place, ignore=shutil.ignore_patterns("__pycache__"))


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the outside pages, and point every link at its file's place in the site."""
    for name, source in OUTSIDE_PAGES.items():
        files.append(File.generated(config, name, abs_src_path=str(source)))
    for page in files.documentation_pages():
        page.content_string = _relinked(page, files, config)
    return files


def _relinked(page: File, files: Files, config: MkDocsConfig) -> str:
    folder = Path(page.abs_src_path).parent
    to_top = "../" * page.src_uri.count("/")

    def relink(link: re.Match[str]) -> str:
        target = (folder / link[0]).resolve()
        if not target.is_file():
            return link[0]  # for MkDocs to report
        name = _place_of(target)
        if name not in files.src_uris:
            files.append(File.generated(config, name, abs_src_path=str(target)))
        return to_top + name

    return LINK.sub(relink, page.content_string)


def _place_of(file: Path) -> str:
    if file.is_relative_to(DOCS):
        return file.relative_to(DOCS).as_posix()
    for name, source in OUTSIDE_PAGES.items():
        if file == source:
            return name
    return f"source/{file.relative_to(ROOT).as_posix()}.txt"  # which browsers show, and do not download
