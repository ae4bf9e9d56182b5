# The host side of guard=1, and `cuvet run --uncached`, from an installed cuvet on the fake CUDA.

load("//tools/toolchain:repositories.bzl", "PYTHON_BUILDS")

package(default_testonly = True)

COPTS = [
    "-O0",
    "-fno-builtin",
]

cc_binary(
    name = "heap_client",
    srcs = ["heap_client.cc"],
    copts = COPTS,
    linkopts = [
        "-ldl",
        "-pthread",
    ],
    deps = ["//tests/fake_cuda:runtime13"],
)

cc_binary(
    name = "liballocator.so",
    srcs = ["allocator.cc"],
    copts = COPTS,
    linkshared = True,
)

cc_binary(
    name = "heap_client_own_malloc",
    srcs = [
        "allocator.cc",
        "heap_client.cc",
    ],
    copts = COPTS,
    linkopts = [
        "-ldl",
        "-pthread",
    ],
    deps = ["//tests/fake_cuda:runtime13"],
)

cc_binary(
    name = "libgreeting.so",
    srcs = ["greeting.cc"],
    linkshared = True,
)

cc_binary(
    name = "greeter",
    srcs = [
        "greeter.cc",
        ":libgreeting.so",
    ],
)

sh_test(
    name = "guard_test",
    size = "medium",
    srcs = ["run.sh"],
    args = ["$(rootpath @pythons//:python%s)" % build for build in PYTHON_BUILDS],
    data = glob(["*.py"]) + [
        ":greeter",
        ":heap_client",
        ":heap_client_own_malloc",
        ":liballocator.so",
        "//:installed",
        "//tests/fake_cuda:libraries",
        "//tools:install.sh",
        "@conda//:lib/libasan.so.8",
        "@conda//:python",
    ] + ["@pythons//:python" + build for build in PYTHON_BUILDS],
)
