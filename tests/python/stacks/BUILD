# Python stacks, with each real interpreter that they support.

load("//tools/toolchain:repositories.bzl", "PYTHON_BUILDS")

STANDALONE = [
    "-static-libgcc",
    "-static-libstdc++",
    "-Wl,--exclude-libs,ALL",
]

cc_binary(
    name = "libprobe.so",
    srcs = ["probe.cc"],
    linkopts = STANDALONE,
    linkshared = True,
    deps = ["//core/stack:trace"],
)

cc_binary(
    name = "libextension.so",
    srcs = ["extension.cc"],
    linkopts = STANDALONE + ["-pthread"],
    linkshared = True,
)

cc_binary(
    name = "embedder",
    srcs = ["embedder.cc"],
    linkopts = STANDALONE + ["-ldl"],
)

cc_binary(
    name = "layout_flags",
    srcs = ["layout_flags.cc"],
    linkopts = STANDALONE,
    deps = ["//core/stack:python_layout"],
)

[sh_test(
    name = "python%s_test" % build,
    size = "medium",
    srcs = ["run.sh"],
    args = [
        "$(CC)",
        "$(rootpath @pythons//:python%s)" % build,
    ],
    data = glob(["*.py"]) + [
        "layout.c",
        ":embedder",
        ":layout_flags",
        ":libextension.so",
        ":libprobe.so",
        "//shim:libcuvet.so",
        "//tests/fake_cuda:libraries",
        "@pythons//:python" + build,
    ],
    toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
) for build in PYTHON_BUILDS]

cc_binary(
    name = "libstopwatch.so",
    srcs = ["stopwatch.cc"],
    linkopts = STANDALONE,
    linkshared = True,
    deps = ["//core/stack:trace"],
)

sh_binary(
    name = "speed",
    srcs = ["@pythons//:python3.12"],
    args = ["$(rootpath speed.py)"],
    data = [
        "speed.py",
        ":libstopwatch.so",
    ],
)
