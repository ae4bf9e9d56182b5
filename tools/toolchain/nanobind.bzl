"""nanobind, compiled for each ABI of Python that the package supports."""

load(":repositories.bzl", "install_parts")

_FREE_THREADED = ["Py_GIL_DISABLED=1", "NB_FREE_THREADED"]

# The tag in a module's file name: (part of the toolchain, its headers' folder, macros).
# nanobind can use the stable ABI from Python 3.12 on, and only with the GIL.
EXTENSION_ABIS = {
    "abi3": ("nanobind", "python3.12", ["Py_LIMITED_API=0x030C0000"]),
    "cpython-39-x86_64-linux-gnu": ("python", "python3.9", []),
    "cpython-310-x86_64-linux-gnu": ("python3.10", "python3.10", []),
    "cpython-311-x86_64-linux-gnu": ("python3.11", "python3.11", []),
    "cpython-313t-x86_64-linux-gnu": ("python3.13t", "python3.13t", _FREE_THREADED),
    "cpython-314t-x86_64-linux-gnu": ("python3.14t", "python3.14t", _FREE_THREADED),
    # The headers of the two builds differ only in that macro.
    "cpython-315t-x86_64-linux-gnu": ("python3.15", "python3.15", _FREE_THREADED),
}

# The domain keeps cuvet's types apart from those of other users of nanobind, such as JAX.
_LIBRARY = """
cc_library(
    name = "{abi}",
    srcs = ["src/nb_combined.cpp"],
    hdrs = glob(["include/**", "{headers}/**"]),
    copts = ["-fno-strict-aliasing", "-fvisibility=hidden", "-w"],
    defines = ["NB_COMPACT_ASSERTIONS", "NB_DOMAIN=cuvet"] + {macros},
    includes = ["ext/robin_map/include", "include", "{headers}"],
    textual_hdrs = glob(["ext/**", "src/*"]),
    visibility = ["//visibility:public"],
)
"""

def _nanobind_impl(ctx):
    root = install_parts(ctx, [part for part, _, _ in EXTENSION_ABIS.values()])
    for folder in ["ext", "include", "src"]:
        ctx.symlink(root + "/nanobind/lib/python3.12/site-packages/nanobind/" + folder, folder)
    libraries = []
    for abi, (part, headers, macros) in EXTENSION_ABIS.items():
        ctx.symlink("%s/%s/include/%s" % (root, part, headers), headers)
        libraries.append(_LIBRARY.format(abi = abi, headers = headers, macros = macros))
    ctx.file("BUILD", "".join(libraries))

nanobind_repository = repository_rule(_nanobind_impl)
