load("//core/checks:check.bzl", "check_library")

check_library(name = "leak")
