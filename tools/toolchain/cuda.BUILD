package(default_visibility = ["//visibility:public"])

exports_files([
    "include/cuda.h",
    "include/cuda_runtime_api.h",
    "libcudart.so.13",
    "libcupti.so.13",
    "nvcc.sh",
    "nvcc12.sh",
    "nvlink.sh",
    "ptxas.sh",
])

cc_library(
    name = "headers",
    hdrs = glob([
        "include/*.h",
        "include/*.hpp",
        "include/crt/*",
        "nvcc/*.h",
    ]),
    includes = [
        "include",
        "nvcc",
    ],
)

cc_library(
    name = "cupti_headers",
    hdrs = glob(["cupti/*.h"]),
    includes = ["cupti"],
    deps = [":headers"],
)

# cuBLAS and cuFFT.
cc_library(
    name = "library_headers",
    hdrs = glob([
        "libraries/*.h",
        "libraries_nv/**",
    ]),
    includes = [
        "libraries",
        "libraries_nv",
    ],
    deps = [":headers"],
)

cc_library(
    name = "cudart_static",
    srcs = ["libcudart_static.a"],
    linkopts = [
        "-ldl",
        "-lrt",
        "-pthread",
    ],
    deps = [":headers"],
)
