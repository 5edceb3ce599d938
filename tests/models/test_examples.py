import doctest
import importlib
import pkgutil

from ethostream import models


def test_the_examples_in_docstrings_run():
    names = [models.__name__, *(each.name for each in pkgutil.walk_packages(models.__path__, f"{models.__name__}."))]
    results = {name: doctest.testmod(importlib.import_module(name), verbose=False) for name in names}
    assert [name for name, result in results.items() if result.failed] == []
    assert sum(result.attempted for result in results.values()) > 0


def test_the_examples_of_compiled_kernels_are_found():
    found = doctest.DocTestFinder().find(importlib.import_module("ethostream.models.geodesy"))
    assert any(each.examples for each in found if each.name.endswith(".to_local"))
