package(default_visibility = ["//:product"])

cc_library(
    name = "options",
    srcs = ["options.cc"],
    hdrs = [
        "options.h",
        "run_status.h",
    ],
    deps = [
        "//core/base:text",
        "//core/report:rule",
        "@conda//:absl",
    ],
)
