package(default_visibility = ["//:product"])

cc_library(
    name = "trace",
    srcs = [
        "trace.cc",
        "unwinder.cc",
    ],
    hdrs = [
        "trace.h",
        "unwinder.h",
    ],
    # Only the static libgcc still has __frame_state_for.
    linkopts = ["-static-libgcc"],
    deps = [
        "//core/base:processor",
        "//core/base:threads",
        "@conda//:absl",
    ],
)

cc_library(
    name = "call_site",
    srcs = [
        "call_site.cc",
        "symbolizer.cc",
    ],
    hdrs = [
        "call_site.h",
        "symbolizer.h",
    ],
    linkopts = ["-lstdc++exp"],
    deps = [
        "//core/base:loaded_objects",
        "//core/base:processor",
        "//core/base:text",
        "@conda//:absl",
    ],
)

cc_test(
    name = "stack_test",
    size = "small",
    srcs = ["stack_test.cc"],
    deps = [
        ":call_site",
        ":trace",
        "@conda//:gtest_main",
    ],
)
