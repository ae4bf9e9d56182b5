load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = ["//:product"])

cc_library(
    name = "model",
    hdrs = ["model.h"],
    deps = [
        "//core/report",
    ],
)

unity_library(
    name = "reader",
    srcs = glob(["*.cc"]),
    hdrs = glob(
        ["*.h"],
        exclude = ["model.h"],
    ),
    deps = [
        ":model",
        "//core/base:line_reader",
        "//core/base:terminal",
        "//core/base:text",
        "//core/base:version",
        "//core/report",
        "@conda//:absl",
        "@conda//:rapidjson",
        "@conda//:utf8",
        "@conda//:zlib",
    ],
)
