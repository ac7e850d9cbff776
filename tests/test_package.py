"""What importing the package loads, and what it declares and pins."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
REQUIRED = [*map(Requirement, PROJECT["dependencies"])]
OPTIONAL = [
    Requirement(each) for extra in PROJECT["optional-dependencies"].values() for each in extra
]


def pins(path):
    pairs = re.findall(r"^([\w.-]+)==(\S+)", (ROOT / path).read_text(), re.MULTILINE)
    return {(name, Version(version)) for name, version in pairs}


def test_importing_loads_no_adapter_and_no_compiler():
    command = [sys.executable, "-c", "import stream_conformal, sys; print(*sys.modules)"]
    loaded = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    assert not {"numba", "pyarrow", "river", "scipy", "click", "aiohttp", "duckdb"} & set(loaded)


@pytest.mark.parametrize("requirement", REQUIRED + OPTIONAL, ids=lambda each: each.name)
def test_each_lower_bound_is_the_version_that_is_tested(requirement):
    [bound] = [each.version for each in requirement.specifier if each.operator == ">="]
    assert (requirement.name, Version(bound)) in pins(".ci/requirements.lock")


def test_the_demo_installs_each_dependency_and_nothing_for_tests():
    pinned = pins("requirements.lock")
    for requirement in REQUIRED:
        versions = [version for name, version in pinned if name == requirement.name]
        assert versions
        assert all(version in requirement.specifier for version in versions)
    assert not {"pytest", "pandas", "scikit-learn"} & dict(pinned).keys()
    assert pinned < pins("tests/requirements.lock") < pins(".ci/requirements.lock")


def test_every_library_that_the_package_imports_is_declared():
    sources = "".join(path.read_text() for path in ROOT.glob("stream_conformal/**/*.py"))
    imported = set(
        re.findall(
            r"^ *(?:lazy )?(?:import|from(?= \S+ import )) (\w+)[\w.]*(?:$| as | import )",
            sources,
            re.MULTILINE,
        )
    )
    declared = {requirement.name.replace("-", "_") for requirement in REQUIRED + OPTIONAL}
    assert imported - sys.stdlib_module_names - {"stream_conformal"} == declared
