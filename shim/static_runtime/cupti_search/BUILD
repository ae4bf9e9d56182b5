cc_library(
    name = "cupti_search",
    srcs = ["cupti_search.cc"],
    hdrs = ["cupti_search.h"],
    copts = ["-fvisibility=hidden"],
    visibility = [
        "//shim:__subpackages__",
        "//tools/doctor:__pkg__",
    ],
    deps = ["//core/base:loaded_objects"],
)
