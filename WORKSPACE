workspace(name = "cuvet")

load("//tools/toolchain:repositories.bzl", "conda_repository", "cuda_repository", "neighbours_repository", "pythons_repository")

conda_repository(name = "conda")

cuda_repository(name = "cuda")

neighbours_repository(name = "neighbours")

pythons_repository(name = "pythons")

register_toolchains("@conda//:toolchain")
