# Makes bounds-checked copies of kernels from their PTX. It calls no driver, and makes no findings.

load("//tools/toolchain:cuda.bzl", "nvcc")
load("//tools/toolchain:unity_library.bzl", "unity_library", "unity_test")

package(default_visibility = ["//:product"])

FAT_BINARY = [
    "image/fat_binary",
    "image/image_at",
]

# Apart from the rest, so that the state may use it.
unity_library(
    name = "fat_binary",
    srcs = [name + ".cc" for name in FAT_BINARY],
    hdrs = [name + ".h" for name in FAT_BINARY],
    deps = [
        "//core/base:host_memory",
        "//core/base:processor",
        "//core/elf",
    ],
)

unity_library(
    name = "syntax",
    srcs = glob(
        ["syntax/*.cc"],
        exclude = ["**/*_test.cc"],
    ) + ["ptx_source.cc"],
    hdrs = glob(["syntax/*.h"]) + ["ptx_source.h"],
    deps = [
        "//core/base:text",
        "@conda//:absl",
    ],
)

unity_library(
    name = "find_ptx",
    srcs = glob(
        ["image/*.cc"],
        exclude = ["**/*_test.cc"] + [name + ".cc" for name in FAT_BINARY],
    ),
    hdrs = glob(
        ["image/*.h"],
        exclude = [name + ".h" for name in FAT_BINARY],
    ),
    deps = [
        ":fat_binary",
        ":syntax",
        "//core/base:processor",
        "//core/elf",
        "//core/state",
        "@conda//:absl",
        "@conda//:lz4",
        "@conda//:zstd",
    ],
)

unity_library(
    name = "rewriter",
    srcs = glob([
        "analysis/*",
        "rewrite/*",
    ]) + [
        "launch_bounds.cc",
        "record.cc",
        "rewriter.cc",
    ],
    hdrs = [
        "checked_kernel.h",
        "launch_bounds.h",
        "record.h",
        "rewriter.h",
    ],
    deps = [
        ":syntax",
        "//core/base:processor",
        "@conda//:absl",
    ],
)

cc_library(
    name = "code_cache",
    srcs = ["code_cache.cc"],
    hdrs = ["code_cache.h"],
    deps = [
        "//core/base:processor",
        "//core/base:text",
        "@conda//:absl",
        "@conda//:xxhash",
    ],
)

INTERPRETER = [
    "testing/arithmetic",
    "testing/interpreter",
]

unity_library(
    name = "interpreter",
    testonly = True,
    srcs = [name + ".cc" for name in INTERPRETER],
    hdrs = [name + ".h" for name in INTERPRETER],
    copts = ["-O0"],
    visibility = ["//tests/fake_cuda:__pkg__"],
    deps = [
        ":syntax",
        "@conda//:absl",
    ],
)

unity_library(
    name = "testing",
    testonly = True,
    srcs = ["testing/test_gpu.cc"],
    hdrs = [
        "testing/files.h",
        "testing/test_gpu.h",
    ],
    copts = ["-O0"],
    deps = [
        ":interpreter",
        ":rewriter",
        ":syntax",
        "//core/base:mapped_file",
        "//core/elf",
        "@conda//:absl",
        "@conda//:gtest_main",
    ],
)

# What nvcc makes of the test kernels: the source, and nvcc's options.
COMPILED = {
    "planted.ptx": ("planted", "-ptx -arch=sm_90 -lineinfo"),
    "planted.cubin": ("planted", "-cubin -arch=sm_90 -lineinfo"),
    "planted_debug.ptx": ("planted", "-ptx -arch=sm_90 -G"),
    "workloads.ptx": ("workloads", "-ptx -arch=sm_90"),
    "lz4.fatbin": ("tiny", "-fatbin -arch=sm_80 --compress-mode=speed -Xfatbin=-compress-all"),
    "zstd.fatbin": ("tiny", "-fatbin -gencode=arch=compute_75,code=compute_75 -gencode=arch=compute_90,code=[sm_90,compute_90] --fmad=false -Xptxas=-dlcm=cg"),
    "mixed.fatbin": ("tiny", "-fatbin -gencode=arch=compute_75,code=[sm_80,compute_75] -gencode=arch=compute_90,code=sm_90 -no-compress"),
    "lines.fatbin": ("tiny", "-fatbin -gencode=arch=compute_90,code=sm_90 -lineinfo --fmad=false -Xfatbin=-compress-all"),
    "bare.cubin": ("tiny", "-cubin -arch=sm_90"),
    "tiny.o": ("tiny", "-dc -gencode=arch=compute_90,code=sm_90 -lineinfo"),
}

[nvcc(
    name = "compile_" + out,
    testonly = True,
    src = "testdata/%s.cu" % source,
    out = "testdata/" + out,
    copts = options.split(" "),
) for out, (source, options) in COMPILED.items()]

genrule(
    name = "link",
    testonly = True,
    srcs = ["testdata/tiny.o"],
    outs = ["testdata/linked.cubin"],
    cmd = "$(location @cuda//:nvlink.sh) -arch=sm_90 -cpu-arch=X86_64 $< -o $@",
    tools = ["@cuda//:nvlink.sh"],
)

unity_test(
    name = "ptx_test",
    size = "small",
    srcs = glob(["**/*_test.cc"]),
    data = glob([
        "testdata/*.ptx",
        "testdata/*.cu",
    ]) + ["testdata/" + out for out in COMPILED] + [
        "testdata/linked.cubin",
        "testdata/triton_kernels.py",
        "@cuda//:ptxas.sh",
    ],
    env = {"PTXAS": "$(rootpath @cuda//:ptxas.sh)"},
    shard_count = 2,  # Under ASan it would run last, on one core.
    deps = [
        ":code_cache",
        ":fat_binary",
        ":find_ptx",
        ":rewriter",
        ":syntax",
        ":testing",
        "//core/base:text",
        "@conda//:absl",
        "@conda//:gtest_main",
    ],
)
