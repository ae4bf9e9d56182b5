workspace(name = "cuvet")

load("//tools/toolchain:repositories.bzl", "conda_repository", "cuda_repository")

conda_repository(name = "conda")

cuda_repository(name = "cuda")

register_toolchains("@conda//:toolchain")
