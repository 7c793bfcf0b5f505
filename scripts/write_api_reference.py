"""Rewrite docs/api/ from the docstrings: python -m scripts.write_api_reference"""

import inspect
import re
from importlib import import_module
from itertools import groupby
from pathlib import Path
from pprint import pformat
from textwrap import indent

from docstring_parser.numpydoc import DEFAULT_SECTIONS, NumpydocParser, Section

import embryokit

FOLDER = Path(__file__).parents[1] / "docs" / "api"
NOTICE = "<!-- Written by `python -m scripts.write_api_reference`. Edit the docstrings. -->"
PARSER = NumpydocParser([*DEFAULT_SECTIONS, Section("Examples", "examples")])
TABLES = {"param": "Parameter", "attribute": "Attribute"}


def main():
    written = pages()
    FOLDER.mkdir(exist_ok=True)
    for old in FOLDER.glob("*.md"):
        old.unlink()
    for name, text in written.items():
        (FOLDER / name).write_text(text, encoding="utf-8")


def pages():
    """The text of each file."""
    modules = [embryokit]
    modules += [
        import_module(f"embryokit.{name}")
        for name in sorted(embryokit.__all__)
        if inspect.ismodule(getattr(embryokit, name))
    ]
    links = {
        name: f"{_file(module)}#{name.lower()}" for module in modules for name in _public(module)
    }
    index = [f"| [`{m.__name__}`]({_file(m)}) | {_summary(m)} |" for m in modules]
    texts = {"README.md": ["# API reference", _table(["Module", "Content"], index)]}
    texts |= {_file(module): _page(module) for module in modules}
    return {
        name: _markdown("\n\n".join(filter(None, [NOTICE, *parts])), links) + "\n"
        for name, parts in texts.items()
    }


def _file(module):
    return f"{module.__name__.rpartition('.')[2]}.md"


def _public(module):
    members = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
    return {
        name: value
        for name, value in members.items()
        if not name.startswith("_") and not inspect.ismodule(value)
    }


def _page(module):
    members = _public(module)
    rows = [f"| :obj:`{name}` | {_summary(value)} |" for name, value in members.items()]
    yield from (f"# {module.__name__}", inspect.getdoc(module), _table(["Name", "Summary"], rows))
    for name, value in members.items():
        yield f"## {name}"
        if not callable(value):
            yield _code(f"{name} = {pformat(value, compact=True, sort_dicts=False)}")
            continue
        yield _code(_signature(name, value))
        if inspect.isclass(value):
            bases = [base for base in value.__mro__[1:] if _is_ours(base) and _is_public(base)]
            if bases:
                yield f"Extends :class:`{bases[0].__name__}`."
        yield from _docstring(value)
        if inspect.isclass(value):
            yield from _methods(value)


def _methods(cls):
    """Those of the class and of its private bases. A public base lists its own."""
    found = {}
    for base in cls.__mro__:
        if base is not cls and _is_ours(base) and _is_public(base):
            break
        if _is_ours(base):
            found = vars(base) | found
    for name, member in sorted(found.items()):
        is_property = isinstance(member, property)
        function = member.fget if is_property else inspect.unwrap(getattr(cls, name))
        if not name.startswith("_") and inspect.isroutine(function) and _is_documented(function):
            yield f"### `{name if is_property else _signature(name, function, width=None)}`"
            yield from _docstring(function)


def _is_ours(value):
    return (getattr(value, "__module__", None) or "").startswith("embryokit")


def _is_public(cls):
    subpackage = ".".join(cls.__module__.split(".")[:2])
    return cls.__name__ in getattr(import_module(subpackage), "__all__", ())


def _is_documented(function):
    return _is_ours(function) and function.__doc__


def _signature(name, value, width=100):
    if inspect.isclass(value) and issubclass(value, Exception):
        return f"class {name}({value.__base__.__name__})"
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(value).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    line = f"{name}{inspect.Signature(parameters)}"
    if width is None or len(line) <= width:
        return line
    lines = [""]
    for part in re.split(r"(?<=,) (?=[\w*]+[=,)]|'\w+':)", line):
        if len(lines[-1]) + len(part) >= width:
            lines.append("   ")
        lines[-1] += f" {part}"
    return "\n".join(lines).strip()


def _summary(value):
    if not callable(value) and not inspect.ismodule(value):
        return "A constant."
    return PARSER.parse(value.__doc__).short_description or ""


def _docstring(value):
    parsed = PARSER.parse(value.__doc__)
    yield from (parsed.short_description, parsed.long_description)
    for kind, items in groupby(parsed.meta, lambda item: item.args[0]):
        if kind in TABLES:
            yield _table([TABLES[kind], "Type", "Meaning"], map(_row, items))
        elif kind in ("returns", "raises"):
            yield f"**{kind.capitalize()}**\n\n" + "\n".join(map(_bullet, items))
        elif kind == "examples":
            yield _code(next(items).description, "pycon")
        else:
            text = re.sub(r"^\.\. ", "- ", next(items).description, flags=re.M)
            yield f"**{kind.replace('_', ' ').capitalize()}**\n\n{text}"


def _row(item):
    """Defaults are left to the signature."""
    names = ", ".join(f"`{name}`" for name in item.arg_name.split(", "))
    meaning = re.sub(r"^- ", "<br>• ", item.description or "", flags=re.M).removeprefix("<br>")
    cells = [names, item.type_name or "", " ".join(meaning.split())]
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _bullet(item):
    name = getattr(item, "return_name", None)
    head = f"`{name}`, {item.type_name}" if name else item.type_name
    meaning = indent(item.description or "", "  ").lstrip()
    return f"- {head}: {meaning}" if meaning else f"- {head}"


def _table(header, rows):
    return "\n".join([f"| {' | '.join(header)} |", "|---" * len(header) + "|", *rows])


def _code(text, language="text"):
    """Not "py" by default, since ruff would then reformat the page."""
    return f"```{language}\n{text}\n```"


def _markdown(text, links):
    """Turn reStructuredText's literals and references into Markdown's."""

    def reference(match):
        name = match[1].rpartition(".")[2]
        return f"[`{name}`]({links[name]})" if name in links else f"`{name}`"

    text = re.sub(r":[a-z]+:`~?([\w.]+)`", reference, text)
    text = re.sub(r"(\[\d+\])_", r"\1", text)
    return re.sub(r"(?<!`)``(?!`)", "`", text)


if __name__ == "__main__":
    main()
