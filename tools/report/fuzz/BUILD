# `target` is a libFuzzer entry point. The test drives it with seeded mutations.

package(default_testonly = True)

cc_library(
    name = "target",
    srcs = ["target.cc"],
    hdrs = ["target.h"],
    copts = ["-O0"],
    deps = [
        "//core/options",
        "//core/report",
        "//tools/report:reader",
        "//tools/report/writers",
        "@conda//:utf8",
    ],
)

cc_test(
    name = "fuzz_test",
    size = "small",
    srcs = ["fuzz_test.cc"],
    data = ["//tests/commands:released"],
    deps = [
        ":target",
        "@conda//:gtest_main",
    ],
)
