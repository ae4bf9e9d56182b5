package(default_visibility = ["//:product"])

cc_library(
    name = "layer",
    srcs = ["layer.cc"],
    hdrs = ["layer.h"],
    deps = [
        "//core/base:threads",
        "//core/checks:list",
    ],
)

cc_test(
    name = "layer_test",
    size = "small",
    srcs = ["layer_test.cc"],
    deps = [
        ":layer",
        "//tests:silent_driver",
        "@conda//:gtest_main",
    ],
)
