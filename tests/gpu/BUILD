# `tools/bazel run //tests/gpu:suite -- DIR` packs the tests that also run on a real GPU.

sh_binary(
    name = "suite",
    testonly = True,
    srcs = ["suite.sh"],
    args = ["$(STRIP)"],
    data = [
        "run.sh",
        "//shim:libcuvet.so",
        "//tests/conformance:conformance_test",
        "//tests/e2e:scenario_test",
        "//tests/e2e/scenarios:nvidia_static",
        "//tests/e2e/scenarios:per_thread",
        "//tests/e2e/scenarios:shared",
        "//tools/cli:cuvet",
        "@conda//:lib/libgcc_s.so.1",
        "@conda//:lib/libgmock.so.1.17.0",
        "@conda//:lib/libgtest.so.1.17.0",
        "@conda//:lib/libgtest_main.so.1.17.0",
        "@conda//:lib/libstdc++.so.6",
        "@cuda//:libcudart.so.13",
        "@cuda//:libcupti.so.13",
    ],
    toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
)
