load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = ["//:product"])

cc_library(
    name = "python_layout",
    hdrs = ["python_layout.h"],
    visibility = ["//tests/python/stacks:__pkg__"],
)

unity_library(
    name = "trace",
    srcs = [
        "known_stacks.cc",
        "known_stacks.h",
        "python_code.cc",
        "python_code.h",
        "python_code_watch.cc",
        "python_code_watch.h",
        "python_interpreter.cc",
        "python_interpreter.h",
        "python_stack.cc",
        "python_stack.h",
        "trace.cc",
        "unwinder.cc",
    ],
    hdrs = [
        "raw_memory.h",
        "trace.h",
        "unwinder.h",
    ],
    # Only the static libgcc still has __frame_state_for.
    linkopts = ["-static-libgcc"],
    visibility = [
        "//:product",
        "//tests/python/stacks:__pkg__",
    ],
    deps = [
        ":python_layout",
        "//core/base:exported_symbols",
        "//core/base:host_memory",
        "//core/base:loaded_objects",
        "//core/base:processor",
        "//core/base:text",
        "//core/base:threads",
        "@conda//:absl",
        "@conda//:utf8",
    ],
)

unity_library(
    name = "call_site",
    srcs = [
        "call_site.cc",
        "fork_gate.cc",
        "frameworks.cc",
        "symbolizer.cc",
    ],
    hdrs = [
        "call_site.h",
        "fork_gate.h",
        "frameworks.h",
        "symbolizer.h",
    ],
    linkopts = ["-Wl,--wrap=dl_iterate_phdr"],
    deps = [
        ":trace",
        "//core/base:loaded_objects",
        "//core/base:mapped_file",
        "//core/base:processor",
        "//core/base:text",
        "//core/base:threads",
        "@conda//:absl",
        "@conda//:backtrace",
    ],
)

cc_test(
    name = "stack_test",
    size = "small",
    srcs = [
        "frameworks_test.cc",
        "stack_test.cc",
    ],
    deps = [
        ":call_site",
        ":trace",
        "@conda//:gtest_main",
    ],
)
