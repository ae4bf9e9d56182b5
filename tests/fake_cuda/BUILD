# A CUDA driver, runtimes and CUPTI that need no GPU. driver/machine.h lists the environment
# variables that shape the machine; //tests/conformance holds the fake to the real behaviour.

load("//tools/toolchain:unity_library.bzl", "unity_library")
load(":libraries.bzl", "COPTS", "STATIC_COPTS", "fake_shared_library", "link_target")

package(default_visibility = ["//visibility:public"])

RUNTIMES = {
    "11": "libcudart.so.11.0",
    "12": "libcudart.so.12",
    "13": "libcudart.so.13",
}

# Finds other libraries beside this one, unless LD_LIBRARY_PATH offers another.
LOADS_NEIGHBOURS = [
    "-ldl",
    "-Wl,--enable-new-dtags,-rpath,$$ORIGIN",
]

filegroup(
    name = "libraries",
    srcs = RUNTIMES.values() + [
        "libcublas.so.13",
        "libcuda.so.1",
        "libcufft.so.12",
        "libcupti.so.13",
        "libnccl.so.2",
        "old/libcuda.so.1",
    ],
)

cc_library(
    name = "common",
    srcs = glob(["common/*.cc"]),
    hdrs = glob(["common/*.h"]),
    copts = COPTS,
    visibility = ["//visibility:private"],
    deps = ["@cuda//:headers"],
)

unity_library(
    name = "driver_implementation",
    srcs = glob(
        ["driver/*.cc"],
        exclude = ["driver/exports.cc"],
    ),
    hdrs = glob(["driver/*.h"]),
    copts = COPTS,
    linkopts = ["-ldl"],
    textual_hdrs = ["driver/entry_points.inc"],
    visibility = ["//visibility:private"],
    deps = [":common"],
)

[fake_shared_library(
    name = name,
    srcs = ["driver/exports.cc"],
    linkopts = LOADS_NEIGHBOURS,
    local_defines = defines,
    versioned = False,
    exports = ["cu*"],
    deps = [":driver_implementation"],
) for name, defines in [
    ("libcuda.so.1", []),
    (
        "old/libcuda.so.1",
        ["FAKE_CUDA_OLD_DRIVER"],
    ),
]]

cc_library(
    name = "host_block",
    hdrs = ["host_block.h"],
    deps = ["//core/kernels:device"],
)

cc_binary(
    name = "libhost_kernels.so",
    srcs = [
        "driver/host_kernels.h",
        "host_kernels.cc",
    ],
    # There are over a hundred kernels, and they get only small problems.
    copts = [
        "-Og",
        "-fvisibility=hidden",
    ],
    linkopts = [
        "-static-libgcc",
        "-static-libstdc++",
        "-Wl,--exclude-libs,ALL",
    ],
    linkshared = True,
    deps = [":host_block"],
)

fake_shared_library(
    name = "libinterpreter.so",
    testonly = True,
    srcs = [
        "driver/host_kernels.h",
        "driver/interpreter.h",
        "interpreter.cc",
    ],
    versioned = False,
    exports = ["FakeCudaInterpret"],
    deps = [
        "//core/ptx:interpreter",
        "@cuda//:headers",
    ],
)

link_target(
    name = "driver",
    library = "libcuda.so.1",
)

cc_library(
    name = "runtime_table",
    textual_hdrs = ["runtime/entry_points.inc"],
    visibility = ["//visibility:private"],
    deps = ["@cuda//:cupti_headers"],
)

unity_library(
    name = "runtime_implementation",
    srcs = glob(
        ["runtime/*.cc"],
        exclude = ["runtime/exports.cc"],
    ),
    hdrs = glob(["runtime/*.h"]),
    copts = COPTS,
    linkopts = [
        "-ldl",
        "-pthread",
    ],
    textual_hdrs = ["runtime/driver_functions.inc"],
    visibility = ["//visibility:private"],
    deps = [
        ":common",
        ":runtime_table",
    ],
)

[fake_shared_library(
    name = library,
    srcs = ["runtime/exports.cc"],
    linkopts = LOADS_NEIGHBOURS,
    local_defines = ["FAKE_CUDA_RUNTIME=" + major],
    versioned = True,
    exports = [
        "__cuda*",
        "cuda*",
    ],
    deps = [":runtime_implementation"],
) for major, library in RUNTIMES.items()]

# Like the real one, runtime 11 lacks __cudaLaunchKernel. Compile .cu files for it with
# -Xcompiler=-D__NV_LEGACY_LAUNCH.
[link_target(
    name = "runtime" + major,
    library = library,
) for major, library in RUNTIMES.items()]

[cc_library(
    name = name,
    srcs = ["static_runtime.cc"],
    copts = STATIC_COPTS,
    local_defines = [
        "FAKE_CUDA_RUNTIME=" + major,
        "FAKE_CUDA_STATIC",
    ],
    textual_hdrs = ["runtime/exports.cc"],
    deps = [":runtime_implementation"],
    alwayslink = True,
) for name, major in [
    ("runtime12_static", "12"),
    ("runtime_static", "13"),
]]

fake_shared_library(
    name = "libcupti.so.13",
    srcs = ["cupti/callbacks.cc"],
    linkopts = LOADS_NEIGHBOURS,
    versioned = True,
    exports = ["cupti*"],
    deps = [
        ":common",
        ":runtime_table",
    ],
)

cc_library(
    name = "math_libraries",
    srcs = ["libraries/libraries.cc"],
    deps = ["@cuda//:library_headers"],
    alwayslink = True,
)

[fake_shared_library(
    name = "lib%s.so.%d" % (library, version),
    versioned = library != "nccl",
    exports = [library + "*"],
    deps = [":math_libraries"],
) for library, version in [
    ("cublas", 13),
    ("cufft", 12),
    ("nccl", 2),
]]
