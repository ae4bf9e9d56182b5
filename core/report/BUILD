load("//tools/toolchain:unity_library.bzl", "unity_library")

# Not the state, which makes no findings.
package(default_visibility = [
    "//core:__pkg__",
    "//core/checks:__subpackages__",
    "//shim:__subpackages__",
    "//tools:__subpackages__",
])

cc_library(
    name = "finding",
    srcs = ["finding.cc"],
    hdrs = [
        "finding.h",
        "logged_finding.h",
    ],
    deps = [
        "//core/options:rule",
        "//core/stack:call_site",
        "//core/stack:trace",
        "//core/state",
        "@conda//:absl",
    ],
)

unity_library(
    name = "report",
    srcs = glob(
        ["*.cc"],
        exclude = [
            "finding.cc",
            "*_test.cc",
        ],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = [
            "finding.h",
            "logged_finding.h",
        ],
    ),
    deps = [
        ":finding",
        "//core/base:line_reader",
        "//core/base:terminal",
        "//core/base:text",
        "//core/base:threads",
        "//core/base:version",
        "//core/options",
        "//core/stack:call_site",
        "//core/state",
        "@conda//:absl",
        "@conda//:rapidjson",
        "@conda//:utf8",
    ],
)

cc_test(
    name = "report_test",
    size = "small",
    srcs = ["report_test.cc"],
    deps = [
        ":report",
        "@conda//:gtest_main",
    ],
)
