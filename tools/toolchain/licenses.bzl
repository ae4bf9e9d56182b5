"""Copies the licence notices of the libraries that are linked into cuvet."""

load(":repositories.bzl", "install_parts")

# Notice: (part of the toolchain, conda package, file in that package).
_NOTICES = {
    "abseil": ("cc", "libabseil-static", "info/licenses/LICENSE"),
    # CUDA's headers, and the device library in the kernels.
    "cuda": ("nvcc12", "cuda-nvvm-impl", "info/licenses/LICENSE"),
    # libgcc and libstdc++.
    "gcc-runtime": ("cc", "libstdcxx", "share/licenses/libstdc++/RUNTIME.LIBRARY.EXCEPTION"),
    "libbacktrace": ("backtrace", "backtrace", "info/licenses/LICENSE"),
    "lz4": ("compression", "lz4-c", "info/licenses/lib/LICENSE"),
    "nanobind": ("nanobind", "nanobind", "info/licenses/LICENSE"),
    "rapidjson": ("formats", "rapidjson", "info/licenses/license.txt"),
    "robin-map": ("nanobind", "nanobind", "info/licenses/ext/robin_map/LICENSE"),  # In nanobind.
    # The package has no licence file. The notice opens this short header.
    "utfcpp": ("formats", "utfcpp", "include/utf8.h"),
    "xxhash": ("compression", "xxhash", "info/licenses/LICENSE"),
    "zlib": ("formats", "zlib", "info/licenses/LICENSE"),
    "zstd": ("compression", "zstd", "info/licenses/LICENSE"),
}

# A package's info/ is not installed. It stays where the installer unpacked the package.
def _find(ctx, prefix, package, file):
    for record in ctx.path(prefix + "/conda-meta").readdir():
        if record.basename.rsplit("-", 2)[0] == package:
            path = ctx.path(json.decode(ctx.read(record))["extracted_package_dir"] + "/" + file)
            if path.exists:
                return path
    fail("Cannot find %s of %s. If the package cache was cleaned, remove %s and build again." %
         (file, package, prefix))

def _licenses_impl(ctx):
    root = install_parts(ctx, [part for part, _, _ in _NOTICES.values()])
    for name, (part, package, file) in _NOTICES.items():
        notice = ctx.read(_find(ctx, root + "/" + part, package, file))
        ctx.file(name + ".txt", notice, executable = False, legacy_utf8 = False)
    ctx.file("BUILD", """
filegroup(name = "licenses", srcs = glob(["*.txt"]), visibility = ["//visibility:public"])
""")

licenses_repository = repository_rule(_licenses_impl)
