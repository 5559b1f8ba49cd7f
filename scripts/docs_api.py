"""A Griffe extension, which adds to the API reference what the source shows only once it has run."""

import inspect
import pkgutil
import re

import griffe
from pydantic.fields import FieldInfo

from qdesk.storage.config import Config

TAKE_SETTINGS = ("Config", "Task", "Agent")
PAGE = re.compile(r"\bdocs/([\w/-]+\.md)")
ATTRIBUTES = re.compile(r"^Attributes:\n(?: .*\n?)+", re.MULTILINE)


class RunTimeNames(griffe.Extension):
    def on_object(self, *, obj: griffe.Object, **context: object) -> None:
        """Where a docstring names a page of the manual, link to it."""
        if obj.docstring:
            obj.docstring.value = PAGE.sub(r"[\g<0>](../\1)", obj.docstring.value)

    def on_module(self, *, mod: griffe.Module, **context: object) -> None:
        """A package that loads lazily has no `__all__` in its source."""
        if "lazy_loader" in mod.imports:
            mod.exports = list(pkgutil.resolve_name(mod.path).__all__)

    def on_function(self, *, func: griffe.Function, **context: object) -> None:
        """A reader's decorator gives it its keywords, and writes them into its docstring."""
        if not func.docstring or "{keywords}" not in func.docstring.value:
            return
        reader = pkgutil.resolve_name(func.path)
        func.parameters = griffe.Parameters(*map(_parameter, inspect.signature(reader).parameters.values()))
        func.docstring.value = reader.__doc__

    def on_class(self, *, cls: griffe.Class, **context: object) -> None:
        """A class that takes `**settings` gets a table of them, in place of any list of attributes."""
        if not any(base.name in TAKE_SETTINGS for base in cls.mro()):
            return
        config = _config_of(pkgutil.resolve_name(cls.path))
        if config is None:
            return
        meanings = _described_attributes(config)
        lines = [ATTRIBUTES.sub("", cls.docstring.value) if cls.docstring else "", ""]
        lines += ["| Setting | Default | Meaning |", "|---|---|---|"]
        for name, field in config.model_fields.items():
            meaning = field.description or meanings.get(name) or _docstring_under(cls, name)
            lines.append(f"| `{name}` | {_default(field)} | {' '.join(meaning.split())} |")
        cls.docstring = griffe.Docstring("\n".join(lines), parent=cls)


def _parameter(real: inspect.Parameter) -> griffe.Parameter:
    default = None if real.default is real.empty else repr(real.default)
    return griffe.Parameter(real.name, kind=griffe.ParameterKind[real.kind.name.lower()], default=default)


def _config_of(owner: type) -> type[Config] | None:
    if issubclass(owner, Config):
        return owner
    return vars(owner).get("config_type") or vars(owner).get("settings_type")


def _described_attributes(config: type[Config]) -> dict[str, str]:
    """What the docstrings of a config and its bases say under `Attributes:`."""
    meanings = {}
    for base in reversed(config.__mro__[: config.__mro__.index(Config)]):
        docstring = griffe.Docstring(inspect.cleandoc(base.__doc__ or ""))
        for section in docstring.parse("google", warnings=False):
            if isinstance(section, griffe.DocstringSectionAttributes):
                meanings |= {each.name: each.description for each in section.value}
    return meanings


def _docstring_under(cls: griffe.Class, name: str) -> str:
    member = cls.all_members.get(name)
    return member.docstring.value if member and member.docstring else ""


def _default(field: FieldInfo) -> str:
    return "required" if field.is_required() else f"`{field.get_default(call_default_factory=True)!r}`"
