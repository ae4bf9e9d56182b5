# The installed Python package, header and library, on the fake CUDA.

sh_test(
    name = "installed_test",
    size = "small",
    srcs = ["installed_test.sh"],
    args = ["$(CC)"],
    data = glob(["*.py"]) + [
        "program.c",
        "//:installed",
        "//tests/fake_cuda:libhost_kernels.so",
        "//tests/fake_cuda:libraries",
        "//tools:install.sh",
        "@conda//:python",
    ],
    toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
)
