"""A package, so that pytest can tell these tests from those of the same names in tests/python."""
