cc_binary(
    name = "cuvet",
    srcs = [
        "main.cc",
        "run.cc",
        "run.h",
        "supervise.cc",
        "supervise.h",
        "uncached.cc",
        "uncached.h",
    ],
    # CLI11 is slow to optimise, and nothing here is hot.
    copts = ["-O0"],
    linkopts = [
        "-static-libstdc++",
        "-static-libgcc",
        "-Wl,--strip-all",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//core/base:text",
        "//core/options",
        "//core/report",
        "//shim/heap:library",
        "@conda//:absl",
        "@conda//:cli11",
    ],
)
