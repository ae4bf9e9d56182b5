# Holds the fake CUDA to the real one. Bazel runs the suite on the fake. On a machine with one
# H100-class GPU, run the same binary with LD_LIBRARY_PATH naming the real libraries.

load("//tools/toolchain:cuda.bzl", "cuda_library")
load("//tools/toolchain:unity_library.bzl", "unity_test")

cc_library(
    name = "kernel_declarations",
    testonly = True,
    hdrs = ["kernels.h"],
    deps = ["@cuda//:headers"],
)

cuda_library(
    name = "kernels",
    testonly = True,
    src = "kernels.cu",
    deps = [":kernel_declarations"],
)

unity_test(
    name = "conformance_test",
    size = "small",
    srcs = glob(["*.cc"]) + ["fixture.h"],
    linkopts = ["-ldl"],
    visibility = ["//visibility:public"],
    deps = [
        ":kernel_declarations",
        ":kernels",
        "//tests/fake_cuda:driver",
        "//tests/fake_cuda:runtime13",
        "@conda//:gtest_main",
    ],
)
