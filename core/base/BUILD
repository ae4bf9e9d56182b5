package(default_visibility = ["//:product"])

cc_library(
    name = "processor",
    hdrs = ["processor.h"],
)

cc_library(
    name = "threads",
    srcs = [
        "per_thread.cc",
        "thread_stack.cc",
    ],
    hdrs = [
        "no_cancellation.h",
        "per_thread.h",
        "read_mostly_mutex.h",
        "spin_lock.h",
        "thread_cache.h",
        "thread_stack.h",
    ],
    linkopts = ["-pthread"],
    deps = [
        ":processor",
        "@conda//:absl",
    ],
)

cc_library(
    name = "loaded_objects",
    srcs = ["loaded_objects.cc"],
    hdrs = ["loaded_objects.h"],
    deps = [":processor"],
)

cc_library(
    name = "exported_symbols",
    srcs = ["exported_symbols.cc"],
    hdrs = ["exported_symbols.h"],
    deps = [
        ":loaded_objects",
        ":processor",
        "@conda//:absl",
    ],
)

cc_library(
    name = "text",
    srcs = [
        "settings.cc",
        "text.cc",
    ],
    hdrs = [
        "settings.h",
        "text.h",
    ],
    deps = ["@conda//:absl"],
)

cc_library(
    name = "terminal",
    srcs = ["terminal.cc"],
    hdrs = ["terminal.h"],
    deps = [
        ":text",
        "@conda//:absl",
        "@conda//:utf8",
    ],
)

cc_library(
    name = "line_reader",
    srcs = ["line_reader.cc"],
    hdrs = ["line_reader.h"],
    deps = [
        "@conda//:absl",
        "@conda//:utf8",
        "@conda//:zlib",
    ],
)

cc_library(
    name = "version",
    hdrs = ["version.h"],
)

cc_test(
    name = "base_test",
    size = "small",
    srcs = [
        "base_test.cc",
        "line_reader_test.cc",
    ],
    linkopts = ["-ldl"],
    deps = [
        ":exported_symbols",
        ":line_reader",
        ":loaded_objects",
        ":terminal",
        ":text",
        ":threads",
        "@conda//:gtest_main",
    ],
)

cc_library(
    name = "host_memory",
    hdrs = ["host_memory.h"],
    deps = [":processor"],
)

cc_library(
    name = "mappings",
    hdrs = ["mappings.h"],
    deps = ["@conda//:absl"],
)

cc_library(
    name = "mapped_file",
    hdrs = ["mapped_file.h"],
)
