# The installed Python package, header and library, on the fake CUDA.

load("//tools/toolchain:repositories.bzl", "PYTHON_BUILDS")

cc_binary(
    name = "libdriver_spy.so",
    srcs = ["driver_spy.cc"],
    linkopts = ["-ldl"],
    linkshared = True,
    deps = ["@cuda//:headers"],
)

# Each Python that has an extension module of its own, and each that shares the stable ABI's.
PYTHONS = ["@pythons//:python" + build for build in PYTHON_BUILDS]

sh_test(
    name = "installed_test",
    size = "small",
    srcs = ["installed_test.sh"],
    args = ["$(CC)"] + ["$(rootpath %s)" % python for python in PYTHONS],
    data = glob(["*.py"]) + PYTHONS + [
        "program.c",
        ":libdriver_spy.so",
        "//:installed",
        "//tests/fake_cuda:libhost_kernels.so",
        "//tests/fake_cuda:libraries",
        "//tools:install.sh",
    ],
    toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
)
