load("//core/checks:check.bzl", "check_library")

check_library(
    name = "repair",
    deps = [
        "//core/checks/common/defects",
        "//core/kernels:request",
    ],
)
