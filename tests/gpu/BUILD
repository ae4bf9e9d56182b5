# `tools/bazel run //tests/gpu:suite -- DIR` packs the tests that also run on a real GPU.

CONTENTS = [
    "run.sh",
    "//:installed",
    "//tests/conformance:conformance_test",
    "//tests/e2e:scenario_test",
    "//tests/e2e/faults:fault_test",
    "//tests/e2e/faults:planted_on_gpu",
    "//tests/e2e/faults:program_on_gpu",
    "//tests/e2e/scenarios:nvidia_static",
    "//tests/e2e/scenarios:per_thread",
    "//tests/e2e/scenarios:shared",
    "//tests/stress:crowd",
    "//tools:install.sh",
    "@conda//:lib/libgcc_s.so.1",
    "@conda//:lib/libgmock.so.1.17.0",
    "@conda//:lib/libgtest.so.1.17.0",
    "@conda//:lib/libgtest_main.so.1.17.0",
    "@conda//:lib/libstdc++.so.6",
    "@cuda//:libcudart.so.13",
    "@cuda//:libcupti.so.13",
] + glob([
    "python/*.cu",
    "python/*.ini",
    "python/*.py",
])

sh_binary(
    name = "suite",
    testonly = True,
    srcs = ["suite.sh"],
    args = ["$(STRIP)"],
    data = CONTENTS,
    # Bazel cannot build a test both for itself and for a target that is no test, in one command.
    tags = ["manual"],
    toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
)

sh_test(
    name = "suite_test",
    size = "small",
    srcs = ["suite_test.sh"],
    args = ["$(STRIP)"],
    data = CONTENTS + [
        "suite.sh",
        "//tests/fake_cuda:libraries",
    ],
    toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
)
