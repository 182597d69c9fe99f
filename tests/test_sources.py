"""Faults in the sources that the compiler and the linker let through."""

import re
from collections import defaultdict

from helpers import ROOT

_LINE = re.compile(r"^(?:namespace ?([\w:]*) ?\{|(\})  // namespace|(?:class|struct) (\w+)(?: final)?(?: : .*)? \{)", re.M)


def types_in(text):
    """The full names of those that other files could see."""
    namespaces = []
    for match in _LINE.finditer(text):
        opened, closed, name = match.groups()
        if closed:
            namespaces.pop()
        elif name is None:
            namespaces.append(opened)
        elif all(namespaces):
            yield "::".join([*namespaces, name])


def test_no_two_files_define_one_type():
    """The linker would keep one type's inline members and use them for both."""
    places = defaultdict(list)
    for path in [*(ROOT / "src").rglob("*.[ch]pp"), *(ROOT / "include").rglob("*.hpp")]:
        for name in set(types_in(path.read_text())):
            places[name].append(str(path.relative_to(ROOT)))
    assert "incompat::detail::Pencil" in places
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}
