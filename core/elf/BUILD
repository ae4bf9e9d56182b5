package(default_visibility = ["//:product"])

cc_library(
    name = "elf",
    srcs = ["elf_file.cc"],
    hdrs = ["elf_file.h"],
    deps = ["@conda//:absl"],
)
