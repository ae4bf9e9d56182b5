# Small programs and plug-ins that the tests run under cuvet.

load("//tools/toolchain:cuda.bzl", "cuda_library")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

# So that each function and line shows in a stack.
DEBUG = [
    "-g",
    "-O0",
]

RUNTIMES = [
    "11",
    "12",
    "13",
]

# Name: (source, libraries). A name that ends in .so is a plug-in.
PROGRAMS = {
    "constructor_plugin.so": (
        "constructor_plugin.cc",
        ["//tests/fake_cuda:runtime13"],
    ),
    "crasher": (
        "crasher.cc",
        [
            "//tests/fake_cuda:driver",
            "//tests/fake_cuda:runtime13",
        ],
    ),
    "libtorch_cpu.so": (
        "autograd.cc",
        [
            ":autograd_header",
            "//tests/fake_cuda:runtime13",
        ],
    ),
    "trainer": (
        "trainer.cc",
        [
            ":torch",
            "//tests/fake_cuda:runtime13",
        ],
    ),
    "libc10_cuda.so": (
        "torch_allocator.cc",
        ["//tests/fake_cuda:runtime13"],
    ),
    "libjax_common.so": ("xla.cc", []),
    "libnvrtc.so": ("nvrtc.cc", []),
    "nccl_plugin.so": ("nccl_plugin.cc", []),
    "ptx_client": (
        "ptx_client.cc",
        ["//tests/fake_cuda:driver"],
    ),
    "delegating_plugin.so": ("delegating_plugin.cc", []),
    "dlsym_client": ("dlsym_client.cc", []),
    "driver_client": (
        "driver_client.cc",
        ["//tests/fake_cuda:driver"],
    ),
    "driver_client.so": (
        "driver_client.cc",
        ["//tests/fake_cuda:driver"],
    ),
    "helped_plugin.so": (
        "helped_plugin.cc",
        [
            ":freeing_helper",
            "//tests/fake_cuda:driver",
        ],
    ),
    "libfreeing_helper.so": (
        "freeing_helper.cc",
        ["@cuda//:headers"],
    ),
    "early_loader.so": ("early_loader.cc", []),
    "forker": (
        "forker.cc",
        ["//tests/fake_cuda:runtime13"],
    ),
    "interposer_plugin.so": (
        "interposer_plugin.cc",
        [":foreign"],
    ),
    "libforeign.so": ("foreign_library.cc", []),
    "lookup": ("lookup.cc", []),
    "numbered_plugin1.so": (
        "numbered_plugin.cc",
        [":numbered_runtime1"],
    ),
    "numbered_plugin2.so": (
        "numbered_plugin.cc",
        [":numbered_runtime2"],
    ),
    "numbered_waiting_plugin.so": (
        "numbered_waiting_plugin.cc",
        [":numbered_runtime2"],
    ),
    "own_runtime": ("own_runtime.cc", []),
    "plugin_host": ("plugin_host.cc", []),
    "proc_address": (
        "proc_address.cc",
        ["//tests/fake_cuda:driver"],
    ),
    "profiler": (
        "profiler.cc",
        [
            ":cupti",
            "//tests/fake_cuda:runtime_static",
        ],
    ),
    "quick_crasher.so": ("quick_crasher.cc", []),
    "static_plugin.so": (
        "static_plugin.cc",
        ["//tests/fake_cuda:runtime_static"],
    ),
    "thread_starter.so": ("thread_starter.cc", []),
    "weak_client": (
        "weak_client.cc",
        ["//tests/fake_cuda:driver"],
    ),
    "libweak_plugin.so": ("weak_plugin.cc", []),
    "weak_plugins_user.so": (
        "unlinked_plugin.cc",
        [":weak_plugin_and_nccl"],
    ),
    "variable_plugin.so": ("variable_plugin.cc", []),
    "waiting_plugin.so": (
        "waiting_plugin.cc",
        ["//tests/fake_cuda:runtime13"],
    ),
}

# steps.cc, linked in each way. Name: (libraries, linker options).
STEPS = {
    "steps": (
        ["//tests/fake_cuda:runtime13"],
        [],
    ),
    "steps_nvidia": (
        [
            ":idle_kernel",
            "@cuda//:cudart_static",
        ],
        [],
    ),
    "steps_nvidia_stripped": (
        [
            ":binding_names",
            ":idle_kernel",
            "@cuda//:cudart_static",
        ],
        ["-s"],
    ),
    "steps_old_stripped": (
        [":old_runtime"],
        ["-s"],
    ),
    "steps_patchable": (
        [
            ":idle_kernel",
            "//tests/fake_cuda:runtime_static",
        ],
        [],
    ),
    # The fake runtime has no names in its code, so once it is stripped only CUPTI sees its calls.
    "steps_static": (
        [
            ":idle_kernel",
            "//tests/fake_cuda:runtime_static",
        ],
        ["-s"],
    ),
}

# Each finds its neighbours by a RUNPATH, which serves only its own calls to dlopen.
[cc_binary(
    name = name,
    srcs = [source],
    copts = DEBUG,
    linkopts = [
        "-ldl",
        "-pthread",
        "-Wl,--enable-new-dtags,-rpath,$$ORIGIN",
    ],
    linkshared = name.endswith(".so"),
    deps = libraries,
) for name, (source, libraries) in PROGRAMS.items()]

cc_library(
    name = "autograd_header",
    hdrs = ["autograd.h"],
)

cc_library(
    name = "torch",
    srcs = [":libtorch_cpu.so"],
    deps = [":autograd_header"],
)

# Without libstdc++, whose constructor would call it too early.
cc_binary(
    name = "late_allocator.so",
    srcs = ["late_allocator.cc"],
    linkopts = [
        "-ldl",
        "-static-libstdc++",
    ],
    linkshared = True,
)

[cc_binary(
    name = name + ".so",
    srcs = [name + ".cc"],
    linkopts = ["-Wl,-z,lazy"],
    linkshared = True,
) for name in ("numbered_plugin", "unlinked_plugin")]

# They are never unloaded, so the loader takes no lock to bind a function to one.
[cc_binary(
    name = "libnccl%d.so" % number,
    srcs = ["numbered_nccl.cc"],
    linkopts = ["-Wl,-z,nodelete"],
    linkshared = True,
    local_defines = ["NCCL_NUMBER=%d" % number],
) for number in (1, 2)]

cc_library(
    name = "freeing_helper",
    srcs = [":libfreeing_helper.so"],
)

cc_library(
    name = "weak_plugin_and_nccl",
    srcs = [
        ":libnccl2.so",
        ":libweak_plugin.so",
    ],
    linkopts = ["-Wl,--no-as-needed"],
)

cc_binary(
    name = "profiled_plugin_host",
    srcs = ["plugin_host.cc"],
    linkopts = [
        "-ldl",
        "-no-pie",
        "-pg",
        "-rdynamic",
    ],
)

# Their plug-ins tell them apart only by their paths. The first stays loaded once its plug-in has gone.
[cc_binary(
    name = "%d/libcudart.so" % number,
    srcs = ["numbered_runtime.cc"],
    additional_linker_inputs = ["numbered_runtime.lds"],
    linkopts = [
        "-Wl,--version-script=$(location numbered_runtime.lds)",
        "-Wl,-soname,tests/e2e/programs/%d/libcudart.so" % number,
    ] + (["-Wl,-z,nodelete"] if number == 1 else []),
    linkshared = True,
    local_defines = ["RUNTIME_NUMBER=%d" % number],
) for number in (1, 2)]

[cc_library(
    name = "numbered_runtime%d" % number,
    srcs = [":%d/libcudart.so" % number],
) for number in (1, 2)]

cc_library(
    name = "binding_names",
    srcs = ["binding_names.cc"],
    alwayslink = True,
)

cc_library(
    name = "old_runtime",
    srcs = ["@old_runtime//:libcudart_static.a"],
    linkopts = [
        "-ldl",
        "-lrt",
    ],
)

cc_library(
    name = "small_stack",
    hdrs = ["small_stack.h"],
    linkopts = ["-pthread"],
)

cc_library(
    name = "steps_main",
    srcs = ["steps.cc"],
    copts = DEBUG,
    deps = [
        ":small_stack",
        "@cuda//:headers",
    ],
    alwayslink = True,
)

[cc_binary(
    name = name,
    linkopts = linkopts + ["-Wl,--enable-new-dtags"],
    deps = [":steps_main"] + libraries,
) for name, (libraries, linkopts) in STEPS.items()]

cuda_library(
    name = "idle_kernel",
    testonly = True,
    src = "idle_kernel.cu",
)

[cc_binary(
    name = "client" + major + suffix,
    srcs = ["versioned_client.cc"],
    copts = DEBUG,
    linkshared = bool(suffix),
    local_defines = ["RUNTIME_MAJOR=" + major],
    deps = ["//tests/fake_cuda:runtime" + major],
) for major in RUNTIMES for suffix in [
    "",
    ".so",
]]

cc_binary(
    name = "steps_asan",
    srcs = ["steps.cc"],
    copts = DEBUG + ["-fsanitize=address"],
    linkopts = ["-fsanitize=address"],
    deps = [
        ":small_stack",
        "//tests/fake_cuda:runtime13",
    ],
)

cuda_library(
    name = "empty_grid",
    testonly = True,
    src = "empty_grid.cu",
    copts = ["-Xcompiler=-D__NV_LEGACY_LAUNCH"],
)

cc_binary(
    name = "empty_grid_static12",
    deps = [
        ":empty_grid",
        "//tests/fake_cuda:runtime12_static",
    ],
)

cc_library(
    name = "foreign",
    srcs = [":libforeign.so"],
)

cc_library(
    name = "cupti",
    srcs = ["//tests/fake_cuda:libcupti.so.13"],
    deps = ["@cuda//:cupti_headers"],
)

filegroup(
    name = "programs",
    srcs = PROGRAMS.keys() + STEPS.keys() + [
        "1/libcudart.so",
        "2/libcudart.so",
        "empty_grid_static12",
        "late_allocator.so",
        "libnccl1.so",
        "libnccl2.so",
        "numbered_plugin.so",
        "profiled_plugin_host",
        "steps_asan",
        "unlinked_plugin.so",
    ] + ["client" + major + suffix for major in RUNTIMES for suffix in [
        "",
        ".so",
    ]],
)
