exports_files(["pytest.sh"])

cc_library(
    name = "silent_driver",
    testonly = True,
    hdrs = ["silent_driver.h"],
    visibility = ["//core:__subpackages__"],
    deps = ["//core/state"],
)
