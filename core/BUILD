package(default_visibility = ["//:product"])

cc_library(
    name = "layer",
    srcs = ["layer.cc"],
    hdrs = ["layer.h"],
    deps = [
        "//core/base:threads",
        "//core/options",
        "//core/report",
        "//core/rules",
        "//core/state",
        "@conda//:absl",
    ],
)
