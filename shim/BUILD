load("//tools/toolchain:unity_library.bzl", "unity_library")

exports_files([
    "entry_points.inc",
    "unfollowed.txt",
])

COPTS = ["-fvisibility=hidden"]

# Nothing is exported from a library.
EXPORTING = [
    "dlsym.cc",
    "exports.cc",
    "library_events.cc",
]

unity_library(
    name = "shim",
    srcs = glob(
        ["*.cc"],
        exclude = EXPORTING,
    ),
    hdrs = glob(["*.h"]),
    copts = COPTS,
    defines = ["__CUDA_API_VERSION_INTERNAL"],
    deps = [
        "//core:layer",
        "//core/base:exported_symbols",
        "//core/base:loaded_objects",
        "//core/base:processor",
        "//core/base:text",
        "//core/base:threads",
        "//core/fault",
        "//core/guard",
        "//core/kernels:engine",
        "//core/kernels:image",
        "//core/options",
        "//core/progress",
        "//core/repair",
        "//core/state",
        "//shim/cupti_search",
        "//shim/heap",
        "//shim/patch",
        "@conda//:absl",
        "@cuda//:cupti_headers",
        "@cuda//:headers",
    ],
    alwayslink = True,
)

cc_binary(
    name = "libcuvet.so",
    srcs = EXPORTING + ["entry_points.inc"] + glob(["translate/*.h"]),
    additional_linker_inputs = ["exports.lds"],
    copts = COPTS,
    data = [":libcuvet_heap.so"],
    linkopts = [
        "-ldl",
        "-static-libstdc++",
        "-static-libgcc",
        "-Wl,--exclude-libs,ALL",
        "-Wl,--strip-debug",
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,-soname,libcuvet.so",
        "-Wl,-z,defs,-z,nodelete",
    ],
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = [":shim"],
)

cc_binary(
    name = "libcuvet_heap.so",
    additional_linker_inputs = ["//shim/heap:exports.lds"],
    linkopts = [
        "-ldl",
        "-static-libstdc++",
        "-static-libgcc",
        "-Wl,--version-script=$(location //shim/heap:exports.lds)",
        "-Wl,-soname,libcuvet_heap.so",
        "-Wl,-z,defs,-z,nodelete",
    ],
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = ["//shim/heap:hooks"],
)
