"""Write api.md from the public numpydoc docstrings: python docs/make_api.py."""

import inspect
import re
import textwrap
from pathlib import Path

import skclimb
import skclimb.metrics
import skclimb.plot

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# API reference

Generated from the docstrings by `python docs/make_api.py`. Methods inherited from scikit-learn
are left out."""


def render():
    public = [
        (name, getattr(module, name), module.__name__)
        for module in (skclimb, skclimb.metrics, skclimb.plot)
        for name in module.__all__
    ]
    contents = " · ".join(f"[{name}](#{name.lower()})" for name, *_ in public)
    parts = [INTRODUCTION, contents]
    for name, item, module in public:
        parts.append(f"## {name}")
        if not inspect.isclass(item) or "Parameters\n" in inspect.getdoc(item):
            parts.append(f"```text\n{signature(f'{module}.{name}', item)}\n```")
        parts += markdown(item)
        for method_name, method in own_methods(item):
            parts += [f"### `{signature(method_name, method, width=200)}`", *markdown(method)]
    return "\n\n".join(parts) + "\n"


def own_methods(item):
    found = {}
    for cls in getattr(item, "__mro__", ()):
        for name in vars(cls) if cls.__module__.startswith("skclimb") else ():
            # scikit-learn adds set_fit_request and the like to every subclass.
            if not name.startswith("_") and not re.fullmatch(r"set_\w+_request", name):
                found.setdefault(name, getattr(item, name))
    return [(name, each) for name, each in found.items() if inspect.isroutine(each)]


def signature(name, function, width=100):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return textwrap.fill(f"{name}{inspect.Signature(parameters)}", width, subsequent_indent="    ")


def markdown(item):
    summary, *sections = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(item), flags=re.M)
    parts = [summary.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        parts.append(f"**{title}**")
        if title == "Examples":
            parts.append(f"```pycon\n{body.strip()}\n```")
        elif title == "Notes":
            parts.append(body.strip())
        else:
            parts.append("\n".join(map(list_item, re.split(r"\n(?=\S)", body.strip()))))
    return parts


def list_item(entry):
    head, _, description = entry.partition("\n")
    name, _, kind = head.partition(" : ")
    text = f"- `{name}`" + (f" ({kind})" if kind else "")
    return f"{text}: {' '.join(description.split())}" if description.strip() else text


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
