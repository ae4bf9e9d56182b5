cc_library(
    name = "trials",
    srcs = ["trials.cc"],
    hdrs = ["trials.h"],
    copts = ["-O0"],
    linkopts = ["-ldl"],
    visibility = ["//tools/cli:__pkg__"],
    deps = [
        "//core/base:loaded_objects",
        "//core/options:rule",
        "//shim/static_runtime/cupti_search",
        "@conda//:absl",
        "@cuda//:headers",
    ],
)
