# Faults and hangs. The GPU suite runs the same test on NVIDIA's runtime.

load("//tools/toolchain:cuda.bzl", "cuda_library")

package(
    default_testonly = True,
    default_visibility = ["//tests/gpu:__pkg__"],
)

PROGRAMS = [
    "planted",
    "program",
]

cc_library(
    name = "common",
    hdrs = ["common.h"],
    deps = ["@cuda//:headers"],
)

[cuda_library(
    name = program,
    testonly = True,
    src = program + ".cu",
    copts = ["-Wno-deprecated-declarations"],
    deps = [
        ":common",
        "//tests/e2e/programs:small_stack",
    ],
) for program in PROGRAMS]

[cc_binary(
    name = program + suffix,
    linkopts = [
        "-ldl",
        "-pthread",
    ],
    deps = [
        program,
        runtime,
        "//tests/fake_cuda:driver",
    ],
) for program in PROGRAMS for suffix, runtime in [
    ("_on_fake", "//tests/fake_cuda:runtime13"),
    ("_on_gpu", "@cuda//:cudart_static"),
]]

cc_test(
    name = "fault_test",
    size = "medium",
    srcs = ["fault_test.cc"],
    data = [program + "_on_fake" for program in PROGRAMS] + [
        "//shim:libcuvet.so",
        "//tests/fake_cuda:libraries",
    ],
    deps = [
        "//tests/e2e/harness",
        "@conda//:gtest_main",
    ],
)
