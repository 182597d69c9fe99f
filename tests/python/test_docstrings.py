"""Every public call's docstring lists each of its parameters."""

import inspect
import re

import pytest

import incompat
from incompat._options import Options


def public_calls():
    """Each call's name, the function that has its parameters, and its docstring."""
    for name in incompat.__all__:
        item = getattr(incompat, name)
        maker = vars(item).get("__init__") if inspect.isclass(item) else item
        # A user never makes a Report, so its one parameter is private.
        if inspect.isfunction(maker) and item is not incompat.Report:
            yield name, maker, inspect.getdoc(item)
        for member in vars(item) if inspect.isclass(item) else ():
            if not member.startswith("_") and callable(method := getattr(item, member)):
                yield f"{name}.{member}", method, inspect.getdoc(method)


def parameters_of(function):
    if inspect.isfunction(function) or inspect.ismethod(function):
        parameters = inspect.signature(function).parameters
        has_shared = "options" in parameters and "Unpack[Options]" in str(parameters["options"].annotation)
        names = [*parameters, *(Options.__annotations__ if has_shared else ())]
    else:  # from C++, where the docstring starts with the signature
        names = re.findall(r"(\w+): ", function.__doc__.partition("\n")[0])
    return [name for name in names if name != "self" and not name.startswith("_")]


@pytest.mark.parametrize(("function", "text"), [pytest.param(*rest, id=name) for name, *rest in public_calls()])
def test_each_parameter_is_listed(function, text):
    heads = re.findall(r"^ *([*\w, ]+?)(?: : .*)?\n +\S", text or "", re.MULTILINE)
    listed = {name.strip(" *") for head in heads for name in head.split(",")}
    assert [name for name in parameters_of(function) if name not in listed] == []


def test_the_check_sees_the_shared_arguments():
    assert {"model", "shard", "options", "baseline", "explainers"} <= set(parameters_of(incompat.report))
