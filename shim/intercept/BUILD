# The exports, and the path from each of them to the layer.

load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = ["//shim:__subpackages__"])

exports_files(
    [
        "entry_points.inc",
        "exports.lds",
        "failures_only.txt",
        "unfollowed.txt",
    ],
    visibility = ["//visibility:public"],
)

genrule(
    name = "failures_only",
    srcs = ["failures_only.txt"],
    outs = ["failures_only.inc"],
    cmd = r"""grep -v '^#' $< | grep -oE '\w+' | sed -E 's/^cuda.*/RUNTIME(&, StatusOnly)/; s/^cu.*/DRIVER(&, IfItFails)/' >$@""",
)

# These are compiled into libcuvet.so itself, which exports nothing from a library.
filegroup(
    name = "exports",
    srcs = [
        "deep_binding.cc",
        "dlsym.cc",
        "entry_points.inc",
        "exports.cc",
        "failures_only.inc",
        "library_events.cc",
        "//shim/libraries:library_points.inc",
    ],
)

unity_library(
    name = "intercept",
    srcs = [
        "dispatch.cc",
        "weak_imports.cc",
    ],
    hdrs = glob(["*.h"]),
    copts = ["-fvisibility=hidden"],
    deps = [
        "//shim/static_runtime",
    ],
    alwayslink = True,
)
