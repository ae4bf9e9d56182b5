load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")

package(default_visibility = ["//visibility:public"])

exports_files([
    "clang-tidy",
    "python",
] + glob(["lib/*.so*"]))

# One link group, as the archives depend on each other in no simple order.
ABSL = glob(["lib/libabsl_*.a"])

cc_library(
    name = "absl",
    hdrs = glob(["include/absl/**"]),
    additional_linker_inputs = ABSL,
    includes = ["include"],
    linkopts = ["-Wl,--start-group"] + ["$(location %s)" % a for a in ABSL] + [
        "-Wl,--end-group",
        "-pthread",
        "-lrt",
    ],
)

# Shared libraries, so their users take the shared libstdc++ of the prefix too.
SHARED = [
    "-L%{prefix}/lib",
    "-Wl,-rpath,%{prefix}/lib",
    "-pthread",
]

cc_library(
    name = "gtest_main",
    testonly = True,
    hdrs = glob([
        "include/gtest/**",
        "include/gmock/**",
    ]),
    includes = ["include"],
    linkopts = SHARED + [
        "-lgtest_main",
        "-lgmock",
        "-lgtest",
    ],
)

cc_library(
    name = "json",
    hdrs = glob(["include/nlohmann/**"]),
    includes = ["include"],
)

cc_library(
    name = "backtrace",
    srcs = ["lib/libbacktrace.a"],
    hdrs = ["include/backtrace.h"],
    includes = ["include"],
)

cc_library(
    name = "rapidjson",
    hdrs = glob(["include/rapidjson/**"]),
    includes = ["include"],
)

cc_library(
    name = "utf8",
    hdrs = glob(["include/utf8/**"]) + ["include/utf8.h"],
    includes = ["include"],
)

cc_library(
    name = "zlib",
    srcs = ["lib/libz.a"],
    hdrs = [
        "include/zconf.h",
        "include/zlib.h",
    ],
    includes = ["include"],
)

[cc_library(
    name = name,
    srcs = ["lib/lib%s.a" % name],
    hdrs = glob(["include/%s*.h" % name]),
    includes = ["include"],
) for name in [
    "lz4",
    "xxhash",
    "zstd",
]]

cc_toolchain_config(
    name = "config",
    abi_libc_version = "2.17",
    abi_version = "gcc",
    # Without the first, a short prefix makes GCC report headers by absolute path.
    compile_flags = [
        "-fno-canonical-system-headers",
        "-Wall",
        "-Wextra",
        "-Wno-missing-field-initializers",
        "-Werror",
        "-fno-omit-frame-pointer",
        "-fstack-protector-strong",
    ],
    compiler = "gcc",
    cpu = "k8",
    cxx_builtin_include_directories = [
        "%{gcc_dir}",
        "%{prefix}/%{triple}",
    ],
    cxx_flags = ["-std=c++20"],
    dbg_compile_flags = ["-g"],
    host_system_name = "local",
    # conda's default specs add an RPATH to everything.
    link_flags = [
        "-specs=%{gcc_dir}/builtin.specs",
        "-Wl,-z,relro,-z,now",
    ],
    link_libs = ["-lm"],
    opt_compile_flags = [
        "-O2",
        "-DNDEBUG",
        "-ffunction-sections",
        "-fdata-sections",
    ],
    opt_link_flags = ["-Wl,--gc-sections"],
    target_libc = "glibc",
    target_system_name = "local",
    tool_paths = {
        tool: "%{prefix}/bin/%{triple}-" + ("g++" if tool == "gcc" else tool)
        for tool in [
            "ar",
            "cpp",
            "dwp",
            "gcc",
            "gcov",
            "ld",
            "llvm-cov",
            "nm",
            "objcopy",
            "objdump",
            "strip",
        ]
    },
    toolchain_identifier = "conda",
)

filegroup(name = "empty")

cc_toolchain(
    name = "cc",
    all_files = ":empty",
    compiler_files = ":empty",
    dwp_files = ":empty",
    linker_files = ":empty",
    objcopy_files = ":empty",
    strip_files = ":empty",
    toolchain_config = ":config",
)

toolchain(
    name = "toolchain",
    toolchain = ":cc",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)
