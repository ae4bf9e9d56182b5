# Sees the calls of a statically linked runtime, by patching it or else through CUPTI.

load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = ["//shim:__subpackages__"])

unity_library(
    name = "static_runtime",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = ["-fvisibility=hidden"],
    deps = [
        "//shim:process",
        "//shim:thread_ids",
        "//shim/static_runtime/cupti_search",
        "//shim/static_runtime/patch",
        "@cuda//:cupti_headers",
    ],
    alwayslink = True,
)
