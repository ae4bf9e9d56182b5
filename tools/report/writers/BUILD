load("//tools/toolchain:unity_library.bzl", "unity_library")

unity_library(
    name = "writers",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["writers.h"],
    ),
    hdrs = ["writers.h"],
    visibility = ["//:product"],
    deps = [
        "//core/base:terminal",
        "//core/base:text",
        "//core/report",
        "//tools/report:model",
        "@conda//:absl",
    ],
)
