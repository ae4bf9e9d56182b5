# Finds the real functions.

load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = ["//shim:__subpackages__"])

unity_library(
    name = "loader",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = ["-fvisibility=hidden"],
    defines = ["__CUDA_API_VERSION_INTERNAL"],
    deps = [
        "//core/base:exported_symbols",
        "//core/base:loaded_objects",
        "//core/operations",
        "//core/report",
    ],
    alwayslink = True,
)
