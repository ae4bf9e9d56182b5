load("//tools/toolchain:unity_library.bzl", "unity_library")

unity_library(
    name = "writers",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    # Compiles faster, and writing is a small part of a report's time.
    copts = ["-O1"],
    visibility = ["//:product"],
    deps = [
        "//core/base:terminal",
        "//core/base:text",
        "//core/base:version",
        "//core/report",
        "//tools/report:model",
        "//tools/rules:catalogue",
        "@conda//:absl",
    ],
)
