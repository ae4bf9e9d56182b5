# Short programs with one mistake each, and the demo that runs them under cuvet.

load("//tools/toolchain:cuda.bzl", "cuda_library")

# They link the fake runtime, for which the real one can stand in.
package(default_testonly = True)

EXAMPLES = [source[:-len(".cu")] for source in glob(["*.cu"])]

[cuda_library(
    name = example + "_code",
    testonly = True,
    src = example + ".cu",
) for example in EXAMPLES]

[cc_binary(
    name = example,
    deps = [
        example + "_code",
        "//tests/fake_cuda:runtime13",
    ],
) for example in EXAMPLES]

cc_binary(
    name = "has_gpu",
    srcs = ["has_gpu.cc"],
    deps = ["//tests/fake_cuda:runtime13"],
)

sh_binary(
    name = "demo",
    srcs = ["demo.sh"],
    data = EXAMPLES + glob(["*.cu"]) + [
        ":has_gpu",
        "//shim:libcuvet.so",
        "//tests/fake_cuda:libraries",
        "//tools/cli:cuvet",
        "@cuda//:libcudart.so.13",
    ],
    visibility = ["//:__pkg__"],
)

sh_test(
    name = "demo_test",
    size = "small",
    srcs = ["demo_test.sh"],
    data = [":demo"],
)
