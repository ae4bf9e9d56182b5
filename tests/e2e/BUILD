# Tests that preload the real libcuvet.so into real processes, on the fake CUDA.

UNDER_TEST = [
    "//shim:libcuvet.so",
    "//tests/fake_cuda:libraries",
]

PROGRAMS = UNDER_TEST + [
    "//tests/e2e/programs",
    "//tools/cli:cuvet",
]

[cc_test(
    name = name,
    size = "medium",
    srcs = [name + ".cc"],
    data = data,
    # Or else it runs last, on one core.
    shard_count = 6 if name == "scenario_test" else 1,
    visibility = ["//tests/gpu:__pkg__"],
    deps = [
        "//tests/e2e/harness",
        "@conda//:gtest_main",
    ],
) for name, data in {
    "bounds_test": PROGRAMS + [
        "//tests/e2e/scenarios:shared",
        "//tests/fake_cuda:libinterpreter.so",
    ],
    "cli_test": PROGRAMS + ["@conda//:lib/libasan.so.8"],
    "clients_test": PROGRAMS + ["@cuda//:libcudart.so.13"],
    "options_test": PROGRAMS + ["//tests/fake_cuda:libhost_kernels.so"],
    "scenario_test": UNDER_TEST + [
        "//tests/e2e/scenarios:per_thread",
        "//tests/e2e/scenarios:shared",
        "//tests/e2e/scenarios:static",
        "//tests/fake_cuda:libhost_kernels.so",
        "//tests/fake_cuda:libinterpreter.so",
    ],
    "traps_test": PROGRAMS,
    "tensor_test": PROGRAMS,
    "verdict_test": PROGRAMS,
}.items()]

[sh_test(
    name = name,
    size = "small",
    srcs = ["linkage_test.sh"],
    args = [
        "$(NM)",
        "$(rootpath %s)" % library,
    ] + exports,
    data = [library],
    toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
) for name, library, exports in [
    (
        "linkage_test",
        "//shim:libcuvet.so",
        [
            "dlsym",
            "dlclose",
            "__gmon_start__",
            "__cxa_finalize",
            "CuvetEndTestPhase",
            "CuvetSkipThisThread",
            "sigaction",
            "(__sysv_)?signal",
            "_[eE]xit",
            "exit",
            "abort",
            "_ZN5torch8autograd6Engine7execute.*",
            "cu[A-Za-z0-9_]+",
            "__cu(da|fft)[A-Za-z0-9_]+",
            "nccl[A-Za-z]+",
            "_ZN3c1027reportMemoryUsageToProfiler.*",
        ],
    ),
    (
        "heap_linkage_test",
        "//shim:libcuvet_heap.so",
        [
            "CuvetHeapFinder",
            "[a-z_]*alloc[a-z_]*",
            "[a-z_]*memalign",
            "free",
        ],
    ),
]]
