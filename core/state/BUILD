load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = ["//:product"])

cc_library(
    name = "heap_block",
    hdrs = ["heap_block.h"],
    deps = ["//core/base:processor"],
)

unity_library(
    name = "state",
    srcs = [
        "address_space.cc",
        "allocation_table.cc",
        "block_index.cc",
        "capture_table.cc",
        "context_table.cc",
        "executable_graph.cc",
        "graph_contents.cc",
        "graph_memory.cc",
        "graph_node.cc",
        "graph_notes.cc",
        "graph_table.cc",
        "handle_table.cc",
        "host.cc",
        "kernel.cc",
        "kernel_table.cc",
        "launch_history.cc",
        "pointer_arguments.cc",
        "progress.cc",
        "span.cc",
        "state.cc",
        "state_graphs.cc",
        "stream_times.cc",
        "virtual_ranges.cc",
    ],
    hdrs = [
        "address_space.h",
        "allocation.h",
        "allocation_table.h",
        "block_index.h",
        "call.h",
        "capture_table.h",
        "context_table.h",
        "driver.h",
        "executable_graph.h",
        "graph_contents.h",
        "graph_memory.h",
        "graph_node.h",
        "graph_notes.h",
        "graph_operations.h",
        "graph_table.h",
        "handle_table.h",
        "host.h",
        "kernel.h",
        "kernel_launch.h",
        "kernel_table.h",
        "launch_history.h",
        "operations.h",
        "pointer_arguments.h",
        "progress.h",
        "span.h",
        "state.h",
        "stream_times.h",
        "virtual_ranges.h",
        "word_ring.h",
    ],
    deps = [
        ":heap_block",
        "//core/base:host_memory",
        "//core/base:processor",
        "//core/base:text",
        "//core/base:threads",
        "//core/stack:call_site",
        "//core/stack:trace",
        "@conda//:absl",
        "@cuda//:headers",
    ],
)

cc_library(
    name = "silent_driver",
    testonly = True,
    hdrs = ["silent_driver.h"],
    deps = [":state"],
)

cc_test(
    name = "state_test",
    size = "small",
    srcs = [
        "history_test.cc",
        "state_test.cc",
    ],
    deps = [
        ":silent_driver",
        ":state",
        "@conda//:gtest_main",
    ],
)

cc_test(
    name = "span_test",
    size = "small",
    srcs = ["span_test.cc"],
    deps = [
        ":state",
        "@conda//:gtest_main",
    ],
)
