package(default_visibility = ["//:product"])

cc_library(
    name = "layer",
    srcs = ["layer.cc"],
    hdrs = ["layer.h"],
    deps = [
        "//core/base:text",
        "//core/base:threads",
        "//core/fault",
        "//core/guard",
        "//core/options",
        "//core/order",
        "//core/progress",
        "//core/repair",
        "//core/report",
        "//core/rules",
        "//core/state",
        "@conda//:absl",
    ],
)

cc_test(
    name = "layer_test",
    size = "small",
    srcs = ["layer_test.cc"],
    deps = [
        ":layer",
        "//core/state:silent_driver",
        "@conda//:gtest_main",
    ],
)
