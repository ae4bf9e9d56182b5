# Finds the real functions.

load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = ["//shim:__subpackages__"])

unity_library(
    name = "loader",
    srcs = glob(["*.cc"]),
    hdrs = glob(
        ["*.h"],
        exclude = ["cuda_api.h"],
    ),
    copts = ["-fvisibility=hidden"],
    deps = [
        ":cuda_api",
        "//core/base:exported_symbols",
        "//core/base:loaded_objects",
        "//core/operations",
        "//core/report",
    ],
    alwayslink = True,
)

cc_library(
    name = "cuda_api",
    hdrs = ["cuda_api.h"],
    defines = ["__CUDA_API_VERSION_INTERNAL"],
    deps = ["@cuda//:headers"],
)
