cc_library(
    name = "check",
    hdrs = ["check.h"],
    visibility = [":__subpackages__"],
    deps = [
        "//core/options",
        "//core/report",
        "//core/state",
    ],
)

cc_library(
    name = "list",
    hdrs = ["list.h"],
    visibility = ["//core:__pkg__"],
    deps = ["//core/checks/" + folder for folder in subpackages(
        include = ["*"],
        exclude = ["common"],
    )],
)
