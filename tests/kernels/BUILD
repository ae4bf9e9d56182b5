# cuvet/kernels.h on the fake CUDA, which runs the kernels' own source on the CPU.

cc_library(
    name = "random_view",
    testonly = True,
    hdrs = ["random_view.h"],
    visibility = ["//:product"],
)

cc_test(
    name = "kernels_test",
    srcs = [
        "buffer.cc",
        "buffer.h",
        "copy_test.cc",
        "large_test.cc",
        "reduce_test.cc",
        "reference.cc",
        "reference.h",
        "//core/kernels:libcuvet_kernels.so",
    ],
    data = ["//tests/fake_cuda:libhost_kernels.so"],
    env = {
        "FAKE_CUDA_DEVICES": "2",
        "FAKE_CUDA_HOST_KERNELS": "$(rootpath //tests/fake_cuda:libhost_kernels.so)",
    },
    deps = [
        ":random_view",
        "//core/kernels:plan",
        "//tests/fake_cuda:driver",
        "@conda//:gtest_main",
    ],
)
