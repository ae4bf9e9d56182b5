# cuvet's own calls of the driver, which no hook sees.

load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = ["//shim:__subpackages__"])

unity_library(
    name = "driver",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = ["-fvisibility=hidden"],
    deps = [
        "//core/checks/bounds",
        "//core/checks/fault",
        "//core/checks/guard",
        "//core/checks/repair",
        "//core/kernels:engine",
        "//core/kernels:image_file",
        "//shim:thread_scope",
        "//shim/loader",
    ],
    alwayslink = True,
)
