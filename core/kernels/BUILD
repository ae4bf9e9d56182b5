load("//tools/toolchain:cuda.bzl", "cuda_fatbin")
load("//tools/toolchain:unity_library.bzl", "unity_library")

package(default_visibility = ["//:product"])

exports_files(["include/cuvet/kernels.h"])

cc_library(
    name = "header",
    hdrs = ["include/cuvet/kernels.h"],
    includes = ["include"],
    visibility = ["//visibility:public"],
)

cc_library(
    name = "request",
    hdrs = ["request.h"],
    deps = [
        ":header",
        "@conda//:absl",
    ],
)

cc_library(
    name = "types",
    hdrs = ["plan/types.h"],
    deps = [":header"],
)

cc_library(
    name = "driver",
    srcs = ["driver.cc"],
    hdrs = [
        "driver.h",
        "status.h",
    ],
    deps = [
        "@conda//:absl",
        "@cuda//:headers",
    ],
)

cc_library(
    name = "device",
    hdrs = glob(["device/*.h"]),
    textual_hdrs = ["device/kernels.inc"],
    visibility = ["//visibility:public"],
    deps = [":header"],
)

cuda_fatbin(
    name = "fatbin",
    src = "device/kernels.cu",
    deps = [":device"],
)

cc_library(
    name = "image",
    srcs = ["image.cc"],
    hdrs = ["image.h"],
    additional_compiler_inputs = [":fatbin"],
    copts = ["-Wa,-I$(BINDIR)"],
)

cc_library(
    name = "image_file",
    srcs = ["image_file.cc"],
    hdrs = ["image_file.h"],
    deps = [
        "//core/base:loaded_objects",
        "//core/base:mappings",
        "//core/ptx:fat_binary",
        "@conda//:absl",
    ],
)

unity_library(
    name = "plan",
    srcs = glob(
        ["plan/*.cc"],
        exclude = ["plan/*_test.cc"],
    ),
    hdrs = glob(["plan/*.h"]),
    visibility = ["//visibility:public"],
    deps = [
        ":device",
        "//core/base:processor",
        "@conda//:absl",
    ],
)

unity_library(
    name = "engine",
    srcs = [
        "check.cc",
        "copy.cc",
        "engine.cc",
        "enqueue.h",
        "gpus.cc",
        "gpus.h",
        "queue.cc",
        "queue.h",
        "reduce.cc",
    ],
    hdrs = [
        "check.h",
        "engine.h",
    ],
    deps = [
        ":driver",
        ":plan",
        ":request",
        "//core/base:host_memory",
        "@conda//:absl",
        "@cuda//:headers",
    ],
)

cc_binary(
    name = "libcuvet_kernels.so",
    srcs = ["c_api.cc"],
    additional_linker_inputs = ["exports.lds"],
    linkopts = [
        "-ldl",
        "-static-libstdc++",
        "-static-libgcc",
        "-Wl,--strip-debug",
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,-soname,libcuvet_kernels.so",
        "-Wl,-z,defs,-z,nodelete",
    ],
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = [
        ":engine",
        ":image",
    ],
)

cc_test(
    name = "plan_test",
    size = "small",
    srcs = ["plan/plan_test.cc"],
    deps = [
        ":plan",
        "//tests/fake_cuda:host_block",
        "//tests/kernels:random_view",
        "@conda//:gtest_main",
    ],
)
