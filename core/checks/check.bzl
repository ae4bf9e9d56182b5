"""The library of one check."""

load("//tools/toolchain:unity_library.bzl", "unity_library")

def check_library(name, srcs = None, deps = []):
    """A check, from all of its folder's files but the tests.

    Only the list of checks and the shim's drivers may depend on it, so no check can include
    another's headers.

    Args:
      name: the folder's name.
      srcs: if not all of the folder's files, those to take.
      deps: what it needs besides the protocol and the common helpers.
    """
    files = srcs or native.glob(["*.cc", "*.h"], exclude = ["*_test.cc"])
    unity_library(
        name = name,
        srcs = [file for file in files if file.endswith(".cc")],
        hdrs = [file for file in files if file.endswith(".h")],
        visibility = ["//core/checks:__pkg__", "//shim/driver:__pkg__"],
        deps = deps + ["//core/checks:check", "//core/checks/common"],
    )
