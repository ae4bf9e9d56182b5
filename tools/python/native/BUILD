# The extension module cuvet._native, for each build of Python.

load("//tools/toolchain:nanobind.bzl", "EXTENSION_ABIS")
load("//tools/toolchain:unity_library.bzl", "unity_library")

unity_library(
    name = "operations",
    srcs = [
        "devices.cc",
        "devices.h",
        "operations.cc",
        "shapes.cc",
        "streams.cc",
        "streams.h",
    ],
    hdrs = [
        "operations.h",
        "shapes.h",
        "view.h",
    ],
    deps = [
        "//core/kernels:driver",
        "//core/kernels:request",
        "//core/kernels:types",
        "@conda//:absl",
    ],
)

KERNELS = "//core/kernels:libcuvet_kernels.so"

[cc_binary(
    name = "_native.%s.so" % abi,
    srcs = ["module.cc"],
    additional_linker_inputs = [
        "exports.lds",
        KERNELS,
    ],
    copts = ["-fvisibility=hidden"],
    linkopts = [
        # In srcs, the library would add Bazel's own folders to the module's search path.
        "$(location %s)" % KERNELS,
        "-ldl",
        "-static-libstdc++",
        "-static-libgcc",
        "-Wl,--strip-all",
        "-Wl,--version-script=$(location exports.lds)",
        # Where lib/ is in a wheel, and in a prefix.
        "-Wl,-rpath,$$ORIGIN/lib:$$ORIGIN/../../lib",
    ],
    linkshared = True,
    # clang-tidy need read the source only once.
    tags = [] if abi == "abi3" else ["no-tidy"],
    deps = [
        ":operations",
        "@nanobind//:" + abi,
    ],
) for abi in EXTENSION_ABIS]

filegroup(
    name = "modules",
    srcs = ["_native.%s.so" % abi for abi in EXTENSION_ABIS],
    visibility = ["//visibility:public"],
)
