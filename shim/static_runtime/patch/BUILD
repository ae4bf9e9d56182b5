# Changes to machine code that is already loaded. Nothing here knows about CUDA.

load("//tools/toolchain:unity_library.bzl", "unity_library")

unity_library(
    name = "patch",
    srcs = [
        "instructions.cc",
        "object_file.cc",
        "redirect.cc",
    ],
    hdrs = [
        "instructions.h",
        "object_file.h",
        "redirect.h",
    ],
    visibility = ["//shim:__subpackages__"],
    deps = [
        "//core/base:loaded_objects",
        "//core/base:mapped_file",
        "//core/base:mappings",
        "//core/base:processor",
        "//core/elf",
        "@conda//:absl",
    ],
)

cc_test(
    name = "patch_test",
    size = "small",
    srcs = ["patch_test.cc"],
    linkopts = ["-ldl"],
    deps = [
        ":patch",
        "@conda//:gtest_main",
    ],
)
