# The exports, and the path from each of them to the layer.

load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = ["//shim:__subpackages__"])

exports_files(
    [
        "entry_points.inc",
        "exports.lds",
        "unfollowed.txt",
    ],
    visibility = ["//visibility:public"],
)

# These are compiled into libcuvet.so itself, which exports nothing from a library.
filegroup(
    name = "exports",
    srcs = [
        "dlsym.cc",
        "entry_points.inc",
        "exports.cc",
        "library_events.cc",
    ],
)

unity_library(
    name = "intercept",
    srcs = ["dispatch.cc"],
    hdrs = glob(["*.h"]),
    copts = ["-fvisibility=hidden"],
    deps = [
        "//shim/static_runtime",
    ],
    alwayslink = True,
)
