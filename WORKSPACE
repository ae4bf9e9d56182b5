workspace(name = "cuvet")

load("//tools/toolchain:licenses.bzl", "licenses_repository")
load("//tools/toolchain:nanobind.bzl", "nanobind_repository")
load("//tools/toolchain:repositories.bzl", "conda_repository", "cuda_repository", "neighbours_repository", "old_runtime_repository", "packaging_repository", "pythons_repository")

conda_repository(name = "conda")

cuda_repository(name = "cuda")

licenses_repository(name = "licenses")

nanobind_repository(name = "nanobind")

neighbours_repository(name = "neighbours")

packaging_repository(name = "packaging")

pythons_repository(name = "pythons")

register_toolchains("@conda//:toolchain")

old_runtime_repository(name = "old_runtime")
