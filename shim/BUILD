load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = [":__subpackages__"])

cc_library(
    name = "thread_ids",
    hdrs = ["thread_ids.h"],
)

cc_library(
    name = "thread_scope",
    hdrs = ["thread_scope.h"],
    deps = ["//core/operations"],
)

unity_library(
    name = "process",
    srcs = ["process.cc"],
    hdrs = [
        "ending/crash.h",
        "ending/second_exit.h",
        "ending/signal_actions.h",
        "ending/stopped_threads.h",
        "frameworks/frameworks.h",
        "process.h",
        "system_calls.h",
    ],
    copts = ["-fvisibility=hidden"],
    deps = [
        ":thread_scope",
        "//core:layer",
        "//shim/driver",
        "//shim/heap",
    ],
    alwayslink = True,
)

cc_binary(
    name = "libcuvet.so",
    srcs = [
        "frameworks/compilers.h",
        "system_calls.cc",
        "//shim/intercept:exports",
    ] + glob([
        "ending/*.cc",
        "frameworks/*.cc",
        "translate/*.h",
    ]),
    additional_linker_inputs = ["//shim/intercept:exports.lds"],
    copts = ["-fvisibility=hidden"],
    data = [
        ":cuvet_kernels.fatbin",
        ":libcuvet_heap.so",
    ],
    linkopts = [
        "-ldl",
        "-static-libstdc++",
        "-static-libgcc",
        "-Wl,--exclude-libs,ALL",
        "-Wl,--strip-debug",
        "-Wl,--version-script=$(location //shim/intercept:exports.lds)",
        "-Wl,-soname,libcuvet.so",
        "-Wl,-z,defs,-z,nodelete",
    ],
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = [
        ":thread_ids",
        "//core/ptx:code_cache",
        "//shim/libraries",
    ],
)

# Repair reads the kernels from this file, which must lie beside libcuvet.so.
genrule(
    name = "kernel_image",
    srcs = ["//core/kernels:fatbin"],
    outs = ["cuvet_kernels.fatbin"],
    cmd = "cp $< $@",
    visibility = ["//visibility:public"],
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
