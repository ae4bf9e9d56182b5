package(default_visibility = ["//:product"])

cc_library(
    name = "model",
    hdrs = ["model.h"],
    deps = [
        "//core/report:finding",
        "//core/stack:call_site",
    ],
)
