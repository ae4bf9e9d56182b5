# What a CUDA call asks for, as plain structs.

cc_library(
    name = "operations",
    srcs = [
        "library_call.cc",
        "span.cc",
    ],
    hdrs = glob(["*.h"]),
    visibility = ["//:product"],
    deps = [
        "//core/base:processor",
        "//core/options:rule",
        "@cuda//:headers",
    ],
)

cc_test(
    name = "span_test",
    size = "small",
    srcs = ["span_test.cc"],
    deps = [
        ":operations",
        "@conda//:gtest_main",
    ],
)
