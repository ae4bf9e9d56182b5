"""Every function in CUDA's headers is either followed, or listed with the reason why not."""

import re
from pathlib import Path

HEADERS = Path("../cuda/include")


def declared():
    text = (HEADERS / "cuda.h").read_text() + (HEADERS / "cuda_runtime_api.h").read_text()
    code = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
    names = re.findall(r"CUDA(?:RT)?API\s+(\w+)\s*\(", code)
    # A new version is mostly declared through a macro with the old name.
    names += re.findall(r"#define\s+cu\w+\s+(?:\w+\()?(cu\w+)", code)
    return {re.sub(r"_pt(sz|ds)$", "", name) for name in names}


def followed():
    table = Path("shim/intercept/entry_points.inc").read_text()
    names = re.findall(r"^(?:DRIVER|RUNTIME)\w*\((?:\d+, )?(\w+),", table, re.MULTILINE)
    return set(names) | listed_in("failures_only.txt")


def listed_in(name):
    return set(re.sub(r"#.*", "", Path("shim/intercept", name).read_text()).split())


def unfollowed():
    return listed_in("unfollowed.txt")


def test_no_function_is_overlooked():
    assert sorted(declared() - followed() - unfollowed()) == []


def test_the_list_has_only_functions_that_exist_and_are_not_followed():
    assert sorted(unfollowed() - (declared() - followed())) == []


def test_each_followed_function_is_followed_in_its_newest_version():
    def split(symbol):
        name, _, version = symbol.partition("_v")
        return name, int(version or 1)

    newest = dict(sorted(map(split, followed())))
    assert [
        name for name, version in map(split, unfollowed()) if version > newest.get(name, 99)
    ] == []
