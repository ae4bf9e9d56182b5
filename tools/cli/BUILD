load("//tools/toolchain:unity_library.bzl", "unity_library")

unity_library(
    name = "commands",
    srcs = [
        "main.cc",
        "run.cc",
        "run.h",
        "run_command.cc",
        "run_command.h",
        "supervise.cc",
        "supervise.h",
        "uncached.cc",
        "uncached.h",
        "usage.cc",
        "usage.h",
    ],
    # CLI11 is slow to optimise, and nothing here is hot.
    copts = ["-O0"],
    deps = [
        "//core/base:terminal",
        "//core/base:text",
        "//core/options",
        "//core/report",
        "//shim/heap:library",
        "@conda//:absl",
        "@conda//:cli11",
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
