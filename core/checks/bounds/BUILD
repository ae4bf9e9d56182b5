load("//core/checks:check.bzl", "check_library")

check_library(
    name = "bounds",
    deps = [
        "//core/ptx:code_cache",
        "//core/ptx:fat_binary",
        "//core/ptx:find_ptx",
        "//core/ptx:rewriter",
        "//core/ptx:syntax",
    ],
)
