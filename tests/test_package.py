"""The package's names load on first use, and the docs' map of the paper covers them."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import gvpnet


def test_subpackages_load_only_when_used():
    script = """
import sys, gvpnet
assert "numpy" not in sys.modules
gvpnet.plots, gvpnet.geometry.Hyperplane, gvpnet.theory.representation
assert "matplotlib" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("package", [gvpnet, gvpnet.theory, gvpnet.plots], ids=lambda p: p.__name__)
def test_listed_names_exist_and_others_do_not(package):
    assert all(getattr(package, name) and name in dir(package) for name in package.__all__)
    assert not hasattr(package, "missing")
    assert not hasattr(package, "missing.name")


def test_the_map_of_the_paper_names_every_theory_function():
    page = (Path(__file__).parent.parent / "docs/theory/index.md").read_text("utf-8")
    functions = {name for name in gvpnet.theory.__all__ if name.islower()}
    assert functions - set(re.findall(r"`(\w+)", page)) == set()
