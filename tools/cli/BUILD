load("//tools/toolchain:unity_library.bzl", "unity_library")

unity_library(
    name = "commands",
    srcs = glob([
        "**/*.cc",
        "**/*.h",
    ]),
    # Nothing here is hot.
    copts = ["-O0"],
    deps = [
        "//core/base:terminal",
        "//core/base:text",
        "//core/base:version",
        "//core/options",
        "//core/options:rule",
        "//core/report",
        "//shim/heap:library",
        "//tools/doctor:trials",
        "//tools/report:reader",
        "//tools/report/writers",
        "//tools/rules:catalogue",
        "@conda//:absl",
    ],
)

cc_binary(
    name = "cuvet",
    linkopts = [
        "-static-libstdc++",
        "-static-libgcc",
        "-Wl,--strip-all",
    ],
    visibility = ["//visibility:public"],
    deps = [":commands"],
)
