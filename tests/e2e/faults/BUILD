# Faults and hangs. The GPU suite runs the same test on NVIDIA's runtime.

load("//tools/toolchain:cuda.bzl", "cuda_library")

package(
    default_testonly = True,
    default_visibility = ["//tests/gpu:__pkg__"],
)

cuda_library(
    name = "program",
    testonly = True,
    src = "program.cu",
    deps = ["@cuda//:headers"],
)

[cc_binary(
    name = name,
    linkopts = ["-pthread"],
    deps = [":program"] + [
        runtime,
        "//tests/fake_cuda:driver",
    ],
) for name, runtime in [
    ("on_fake", "//tests/fake_cuda:runtime13"),
    ("on_gpu", "@cuda//:cudart_static"),
]]

cc_test(
    name = "fault_test",
    size = "medium",
    srcs = ["fault_test.cc"],
    data = [
        ":on_fake",
        "//shim:libcuvet.so",
        "//tests/fake_cuda:libraries",
    ],
    deps = [
        "//tests/e2e/harness",
        "@conda//:gtest_main",
    ],
)
