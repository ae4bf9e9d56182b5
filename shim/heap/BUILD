# The size of each heap block, for guard=1.

package(default_visibility = ["//shim:__pkg__"])

exports_files(["exports.lds"])

COPTS = ["-fvisibility=hidden"]

cc_library(
    name = "library",
    hdrs = ["library.h"],
    visibility = ["//:product"],
    deps = ["//core/state:heap_block"],
)

cc_library(
    name = "block_table",
    hdrs = ["block_table.h"],
    deps = ["//core/state:heap_block"],
)

# All of libcuvet_heap.so.
cc_library(
    name = "hooks",
    srcs = ["hooks.cc"],
    copts = COPTS + [
        "-fno-builtin",
        "-fno-exceptions",
    ],
    deps = [
        ":block_table",
        ":library",
        "//core/base:host_memory",
    ],
    alwayslink = True,
)

# The part in libcuvet.so.
cc_library(
    name = "heap",
    srcs = [
        "connect.cc",
        "restart.cc",
    ],
    hdrs = ["connect.h"],
    # restart.cc's loops must not become calls to glibc.
    copts = COPTS + ["-fno-builtin"],
    deps = [
        ":library",
        "//core/base:exported_symbols",
        "//core/base:loaded_objects",
        "//core/base:processor",
    ],
    alwayslink = True,
)

cc_test(
    name = "block_table_test",
    size = "small",
    srcs = ["block_table_test.cc"],
    deps = [
        ":block_table",
        "@conda//:gtest_main",
    ],
)
