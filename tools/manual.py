"""Writes the manual's reference from the tool's help, the Python package and the headers: manual.py OUT_DIR"""

from __future__ import annotations

import dataclasses
import functools
import inspect
import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import incompat

INCLUDE = Path(__file__).resolve().parents[1] / "include"
HELP_COLUMN = 34  # where the tool's help starts a flag's description
LISTING = re.compile(r"^(\w+), with their options and defaults:\n", re.MULTILINE)
SECTION = re.compile(r"^([A-Z][\w ]*)\n-{3,}$", re.MULTILINE)  # a docstring's heading, in NumPy's style
ITEM = re.compile(r"^(\S.*)((?:\n+ .*)*)", re.MULTILINE)  # a line of such a section, and those indented under it
CORE = "incompat._core"

Blocks = Iterator[str]  # paragraphs, headings, tables and code, each without a blank line around it


def prose(text: str) -> str:
    """Plain text, which Markdown must not take for emphasis, a tag or a table's edge."""
    parts = text.split("`")
    parts[::2] = [re.sub(r"([*<|])", r"\\\1", part) for part in parts[::2]]
    return "`".join(parts)


def code(text: str) -> str:
    return "`" + text.replace("|", r"\|") + "`"


def table(heads: list[str], rows: list[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in [heads, ["---"] * len(heads), *rows])


def help_of(*command: str) -> str:
    return subprocess.check_output([sys.executable, "-m", "incompat", *command, "--help"], encoding="utf-8")


def groups_in(text: str) -> dict[str, list[list[str]]]:
    """Each group of a help text, as rows of a flag or a command and its description."""
    groups: dict[str, list[list[str]]] = {}
    for title, body in re.findall(r"^(\w[\w ]*): *\n((?: .*\n)+)", LISTING.split(text)[0], re.MULTILINE):
        rows = []
        for entry in re.split(rf"\n(?! {{{HELP_COLUMN}}})", body.rstrip()):
            first, *rest = entry.splitlines()
            is_alone = first[HELP_COLUMN - 1 : HELP_COLUMN].strip() or len(first.rstrip()) <= HELP_COLUMN
            name, start = (first, "") if is_alone else (first[:HELP_COLUMN], first[HELP_COLUMN:])
            rows.append([" ".join(name.split()), " ".join(" ".join([start, *rest]).split())])
        groups.setdefault(title.capitalize(), []).extend(row for row in rows if "--help" not in row[0])
    return groups


def flag_table(rows: list[list[str]]) -> str:
    return table(
        ["argument", "meaning"],
        [
            [code(name.replace(" REQUIRED", "")), prose(text) + (" (required)" if "REQUIRED" in name else "")]
            for name, text in rows
        ],
    )


def commands() -> Blocks:
    yield "A default stands in square brackets. [The command line](../command-line.md) has what all commands share."
    listed = groups_in(help_of())["Subcommands"]
    yield table(["command", "what it does"], [[f"[`{name}`](#{name})", prose(text)] for name, text in listed])
    first_with: dict[str, str] = {}
    for name, summary in listed:
        yield f"## {name}"
        yield prose(summary) + "."
        for title, rows in groups_in(help_of(name)).items():
            owner = first_with.setdefault(repr(rows), name)
            if owner != name:
                yield f"**{title}:** as for [`{owner}`](#{owner})."
            elif rows:
                yield f"**{title}**"
                yield flag_table(rows)


def registry(kind: str) -> Blocks:
    yield (
        f"[{kind}](../{kind.lower()}.md) has the formulas and the reasons. An option follows a name after a colon, "
        "as in `NAME:OPTION=VALUE`. It is shown with its default, or with its choices, "
        "of which the first is the default."
    )
    _, *parts = LISTING.split(help_of("report"))
    entries = re.split(r"\n(?=  \w)", dict(zip(parts[::2], parts[1::2], strict=True))[kind].rstrip())
    yield ", ".join(f"[`{name}`](#{name})" for name in (entry.split()[0] for entry in entries))
    for entry in entries:
        first, *rest = (line.strip() for line in entry.splitlines())
        name, summary = first.split(maxsplit=1)
        yield f"## {name}"
        yield prose(summary)
        yield from (f"Family: {prose(line)}" for line in rest if not line.startswith(":"))
        options = [line[1:].partition(" ") for line in rest if line.startswith(":")]
        if options:
            yield table(["option", "meaning"], [[code(option), prose(text.strip())] for option, _, text in options])


def call_of(name: str, function: Any) -> str:
    """Its parameters with their defaults. The types are left to the docstring."""
    signature = inspect.signature(function)
    bare = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    return name + str(inspect.Signature(bare))


def call_block(name: str, function: Any) -> str:
    return f"```python\n{textwrap.fill(call_of(name, function), 110, subsequent_indent='    ')}\n```"


def doc_of(item: Any) -> str:
    """Its docstring, unless that is only the signature which nanobind or `dataclass` puts in place of a missing one."""
    text = inspect.cleandoc(item.__doc__ or "")
    return "" if re.match(r"\(self\) -> |[A-Z]\w*\(\w+: ", text) else text


def one_line(text: str) -> str:
    return prose(" ".join(text.split()))


def linked(kind: str) -> str:
    """A type, with a link for each of our classes in it."""
    kind = re.sub(r"numpy\.ndarray\[.*\]", "array", kind).replace("incompat._core.", "")
    return re.sub(r"\w+", lambda word: link_to(word[0]), prose(kind).replace("[", r"\["))


def link_to(name: str) -> str:
    return f"[{name}](#class-{name.lower()})" if inspect.isclass(public_items().get(name)) else name


def section_blocks(title: str, body: str) -> Blocks:
    """One section of a docstring in NumPy's style."""
    if title == "Examples":
        yield f"```python\n{body}\n```"
    elif title in ("Parameters", "Other Parameters", "Attributes"):
        rows = [(*head.partition(" : ")[::2], text) for head, text in ITEM.findall(body)]
        heads = [title.lower().removesuffix("s"), "type", "meaning"]
        yield table(heads, [[code(name), linked(kind), one_line(text)] for name, kind, text in rows])
    elif title in ("Returns", "Raises"):
        items = [linked(head) + (f". {one_line(text)}" if text else ".") for head, text in ITEM.findall(body)]
        yield f"**{title}** {' '.join(items)}"
    else:
        yield f"**{title}.** {prose(body)}"


def doc_blocks(text: str) -> Blocks:
    summary, *sections = SECTION.split(text)
    yield prose(summary.strip())
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        yield from section_blocks(title, body.strip("\n"))


def public_members(owner: type) -> dict[str, Any]:
    """With those that a class from C++ inherits."""
    bases = [base for base in owner.__mro__[::-1] if base is owner or base.__module__ == CORE]
    return {name: getattr(owner, name) for base in bases for name in vars(base) if not name.startswith("_")}


def result_type(member: Any) -> str:
    """The type of what a member of a class from C++ gives."""
    function = getattr(member, "fget", member)
    return re.sub(r"\\\d+", "", function.__nb_signature__[0][0].rpartition(" -> ")[2])


@functools.cache
def public_items() -> dict[str, Any]:
    """What the package exports, and the classes from C++ that those return."""
    items = {name: getattr(incompat, name) for name in incompat.__all__}
    unvisited = [item for item in items.values() if inspect.isclass(item) and item.__module__ == CORE]
    while unvisited:
        for member in public_members(unvisited.pop()).values():
            for name in set(re.findall(rf"{CORE}\.(\w+)", result_type(member))) - set(items):
                items[name] = getattr(sys.modules[CORE], name)
                unvisited.append(items[name])
    return items


def core_class_blocks(owner: type) -> Blocks:
    rows = []
    for name, member in public_members(owner).items():
        if isinstance(member, property):
            call, text = name, doc_of(member)
        else:  # nanobind starts a method's docstring with its signature
            signature, _, text = member.__doc__.partition("\n")
            call = name + "(" + ", ".join(re.findall(r"(\w+): ", signature)) + ")"
        rows.append([code(call), linked(result_type(member)), one_line(text)])
    yield table(["member", "type", "meaning"], rows)


def class_blocks(owner: type) -> Blocks:
    """A table of the members with short docstrings, and then a section for each of the others."""
    rows, sections = [], []
    if dataclasses.is_dataclass(owner):
        remarks = dict(re.findall(r"^    (\w+):.*#: (.*)", inspect.getsource(owner), re.MULTILINE))
        names = [field.name for field in dataclasses.fields(owner) if not field.name.startswith("_")]
        rows += [[code(name), prose(remarks.get(name, ""))] for name in names]
    for name, member in public_members(owner).items():
        text, is_call = doc_of(member), inspect.isfunction(member) or inspect.ismethod(member)
        if is_call and SECTION.search(text):
            sections += [f"### {owner.__name__}.{name}", call_block(name, member), *doc_blocks(text)]
        elif is_call or isinstance(member, property | functools.cached_property):
            rows.append([code(call_of(name, member) if is_call else name), one_line(text)])
    yield table(["member", "meaning"], rows) if rows else ""
    yield from sections


def python() -> Blocks:
    yield "`**options` stands for the [shared arguments](../python.md#shared-arguments)."
    for name in sorted(public_items(), key=lambda name: (name not in incompat.__all__, name[0].isupper(), name)):
        item = public_items()[name]
        yield f"## {'class ' if inspect.isclass(item) else ''}{name}"
        maker = vars(item).get("__init__") if inspect.isclass(item) else item
        if inspect.isfunction(maker) and not dataclasses.is_dataclass(item) and item is not incompat.Report:
            yield call_block(f"incompat.{name}", maker)
        yield from doc_blocks(doc_of(item))
        if inspect.isclass(item):
            yield from core_class_blocks(item) if item.__module__ == CORE else class_blocks(item)


def headers() -> Blocks:
    yield "Each header documents its own functions and fields. [C++](../cpp.md) says how to link them."
    for path in sorted(INCLUDE.rglob("*.hpp")):
        opening, _, body = path.read_text(encoding="utf-8").partition("#pragma once")
        name = path.relative_to(INCLUDE).as_posix()
        yield f"## {name}"
        text = re.sub(r"^///? ?", "", opening, flags=re.MULTILINE).strip()
        for position, part in enumerate(re.split(r"(^    .*(?:\n+    .*)*)", text, flags=re.MULTILINE)):
            yield f"```cpp\n{textwrap.dedent(part)}\n```" if position % 2 else prose(part.strip())
        public = re.sub(r"^namespace (\w+::)*detail \{.*?^\}(  // namespace[^\n]*)?$", "", body, flags=re.M | re.S)
        types = re.findall(r"^(?:struct|class|enum class|using) (\w+)\b(?!;)", public, re.MULTILINE)
        functions = re.findall(r"^(?!template|using|static_assert)[\w\[][^=(\n]* (\w+)\(", public, re.MULTILINE)
        declared = ", ".join(f"`{one}`" for one in dict.fromkeys([*types, *(f"{one}()" for one in functions)]))
        yield f"[The header](../../include/{name})" + (f" declares {declared}." if declared else " includes others.")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    pages = {
        "commands": ("Commands and flags", "`incompat COMMAND --help`", commands()),
        "methods": ("Methods and their options", "`incompat report --help`", registry("Methods")),
        "metrics": ("Metrics and their options", "`incompat report --help`", registry("Metrics")),
        "scores": ("Scores and their options", "`incompat report --help`", registry("Scores")),
        "python": ("The Python package", "the package's signatures and docstrings", python()),
        "cpp": ("The C++ headers", "the headers under `include/incompat/`", headers()),
    }
    for name, (title, source, blocks) in pages.items():
        origin = f"`tools/dev manual` generates this page from {source}. To change it, change the code."
        text = "\n\n".join(filter(None, [f"# {title}", origin, *blocks]))
        (folder / f"{name}.md").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
