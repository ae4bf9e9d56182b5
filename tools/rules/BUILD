load("//tools/toolchain:unity_library.bzl", "unity_library")

unity_library(
    name = "catalogue",
    srcs = [
        "catalogue.cc",
        "explanation.cc",
        "markdown.cc",
    ],
    hdrs = [
        "catalogue.h",
        "embedded_page.h",
        "explanation.h",
        "markdown.h",
    ],
    additional_compiler_inputs = ["//docs:rules.md"],
    # Nothing here is hot.
    copts = ["-O0"],
    visibility = ["//:product"],
    deps = [
        "//core/base:terminal",
        "@conda//:absl",
    ],
)
