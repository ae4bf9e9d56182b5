# The library under load, with a log that fails, and beside other tools.

load("//tests:pytest.bzl", "pytest_suite")

package(default_testonly = True)

# Name: (source, options for both compiler and linker).
PROGRAMS = {
    "crowd": ("crowd.cc", []),
    "crowd_tsan": (
        "crowd.cc",
        ["-fsanitize=thread"],
    ),
    "null_writer_tsan": (
        "null_writer.cc",
        ["-fsanitize=thread"],
    ),
    "repeater": ("repeater.cc", []),
}

[cc_binary(
    name = name,
    srcs = [source],
    copts = ["-O0"] + options,
    linkopts = ["-pthread"] + options,
    visibility = ["//tests:__subpackages__"],
    deps = ["//tests/fake_cuda:runtime13"],
) for name, (source, options) in PROGRAMS.items()]

INTERPOSERS = {
    "libinterposer.so": [],
    "liblookup_interposer.so": ["HOOKS_LOOKUPS"],
}

[cc_binary(
    name = name,
    srcs = ["interposer.cc"],
    copts = ["-O0"],
    linkopts = ["-ldl"],
    linkshared = True,
    local_defines = defines,
) for name, defines in INTERPOSERS.items()]

cc_binary(
    name = "libstand_in.so",
    srcs = ["stand_in.cc"],
    copts = ["-O0"],
    linkopts = [
        "-ldl",
        "-Wl,-soname,libstand_in.so",
        "-Wl,--no-as-needed",
    ],
    linkshared = True,
    deps = ["//tests/fake_cuda:driver"],
)

cc_binary(
    name = "libfrom_later_cuda.so",
    srcs = ["from_later_cuda.cc"],
    linkshared = True,
    deps = ["//tests/fake_cuda:driver"],
)

cc_binary(
    name = "libexit_interposer.so",
    srcs = ["exit_interposer.cc"],
    linkshared = True,
)

pytest_suite(
    name = "stress_test",
    data = PROGRAMS.keys() + INTERPOSERS.keys() + [
        "fake_cuda.tsan",
        ":libexit_interposer.so",
        ":libfrom_later_cuda.so",
        ":libstand_in.so",
        "//shim:libcuvet.so",
        "//tests/e2e/programs:client13.so",
        "//tests/e2e/programs:dlsym_client",
        "//tests/e2e/programs:driver_client",
        "//tests/e2e/programs:static_plugin.so",
        "//tests/e2e/programs:steps",
        "//tests/e2e/programs:steps_patchable",
        "//tools/cli:cuvet",
        "@conda//:lib/libasan.so.8",
        "@neighbours//:libjemalloc.so.2",
        "@neighbours//:mpirun",
    ],
)
