# Each .cu file, and newest.cc, is a family of scenarios. scenario.h says how to add one.

load("//tools/toolchain:cuda.bzl", "cuda_library")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

FAMILIES = [source[:-len(".cu")] for source in glob(["*.cu"])]

DEFAULT_STREAMS = [
    "legacy",
    "per-thread",
]

cc_library(
    name = "runner",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = ["-g"],
    linkopts = [
        "-ldl",
        "-pthread",
    ],
    deps = ["@cuda//:library_headers"],
    alwayslink = True,
)

[cuda_library(
    name = family + "_" + stream,
    testonly = True,
    src = family + ".cu",
    copts = ["-default-stream=" + stream],
    deps = [":runner"],
) for family in FAMILIES for stream in DEFAULT_STREAMS]

[cc_binary(
    name = name,
    deps = [family + "_" + stream for family in FAMILIES] + [
        runtime,
        "//tests/fake_cuda:driver",
    ],
) for name, stream, runtime in [
    ("shared", "legacy", "//tests/fake_cuda:runtime13"),
    ("per_thread", "per-thread", "//tests/fake_cuda:runtime13"),
    ("static", "legacy", "//tests/fake_cuda:runtime_static"),
    ("nvidia_static", "legacy", "@cuda//:cudart_static"),
]]

filegroup(
    name = "sources",
    srcs = glob(["*.cu"]),
    visibility = ["//docs:__pkg__"],
)
