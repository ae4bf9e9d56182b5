"""Repositories that expose the installed toolchain to Bazel."""

_TRIPLE = "x86_64-conda-linux-gnu"

# Those with a "t" have no GIL.
PYTHON_BUILDS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"]

def _toolchain_root(ctx):
    root = ctx.getenv("CUVET_TOOLCHAIN")
    if not root or not ctx.path(root + "/cc").exists:
        fail("Build with tools/bazel, which installs the toolchain.")

    # Makes Bazel fetch again when the pinned packages change.
    ctx.read(Label("//tools/toolchain:install.sh"))
    return root

def install_parts(ctx, parts):
    """Installs parts of the toolchain.

    Args:
      ctx: the repository's context.
      parts: their names in install.sh.

    Returns:
      The folder that holds them.
    """
    root = _toolchain_root(ctx)
    result = ctx.execute([ctx.path(Label("//tools/toolchain:install.sh")), root] + parts)
    if result.return_code != 0:
        fail(result.stderr)
    return root

def _conda_impl(ctx):
    root = install_parts(ctx, ["backtrace", "compression"])
    prefix = root + "/cc"
    for name in ["absl", "gtest", "gmock", "nlohmann"]:
        ctx.symlink(prefix + "/include/" + name, "include/" + name)
    for name in ["include/rapidjson", "include/utf8", "include/utf8.h", "include/zconf.h", "include/zlib.h", "lib/libz.a"]:
        ctx.symlink(root + "/formats/" + name, name)
    for name in ["include/backtrace.h", "lib/libbacktrace.a"]:
        ctx.symlink(root + "/backtrace/" + name, name)
    for name in ["include/lz4.h", "include/xxhash.h", "include/zstd.h", "include/zstd_errors.h", "lib/liblz4.a", "lib/libxxhash.a", "lib/libzstd.a"]:
        ctx.symlink(root + "/compression/" + name, name)
    for library in ctx.path(prefix + "/lib").readdir():
        if library.basename.startswith(("libabsl_", "libgtest", "libgmock", "libstdc++.so.6", "libgcc_s.so.1", "libasan.so")):
            ctx.symlink(library, "lib/" + library.basename)
    ctx.file("clang-tidy", '#!/bin/sh\nexec "%s/tidy/bin/clang-tidy" "$@"\n' % root)
    ctx.file("python", '#!/bin/sh\nexec "%s/python/bin/python3" "$@"\n' % root)
    ctx.template("BUILD", Label("//tools/toolchain:conda.BUILD"), {
        "%{gcc_dir}": str(ctx.path(prefix + "/lib/gcc/" + _TRIPLE).readdir()[0]),
        "%{prefix}": prefix,
        "%{triple}": _TRIPLE,
    })

conda_repository = repository_rule(_conda_impl)

def _cuda_impl(ctx):
    root = install_parts(ctx, ["libraries"])
    toolkit = root + "/cc/targets/x86_64-linux"

    # The newest. Programs that nvcc compiles get its own, and so run on older drivers.
    ctx.symlink(root + "/headers/nvidia/cu13/include", "include")
    ctx.symlink(toolkit + "/include/fatbinary_section.h", "nvcc/fatbinary_section.h")
    ctx.symlink(toolkit + "/lib/libcudart_static.a", "libcudart_static.a")
    ctx.symlink(toolkit + "/lib/libcudart.so.13", "libcudart.so.13")
    ctx.symlink(root + "/cupti/targets/x86_64-linux/include", "cupti")
    ctx.symlink(root + "/libraries/targets/x86_64-linux/include", "libraries")
    ctx.symlink(toolkit + "/include/nv", "libraries_nv/nv")
    ctx.symlink(root + "/cupti/targets/x86_64-linux/lib/libcupti.so.13", "libcupti.so.13")

    # nvcc finds its profile next to the path that it was started by.
    for script, part in [("nvcc.sh", "cc"), ("nvcc12.sh", "nvcc12")]:
        nvcc = ctx.path("%s/%s/targets/x86_64-linux/bin/nvcc" % (root, part)).realpath
        ctx.file(script, '#!/bin/sh\nexec "%s" "$@"\n' % nvcc)
    for tool in ["nvlink", "ptxas"]:
        ctx.file(tool + ".sh", '#!/bin/sh\nexec "%s/cc/bin/%s" "$@"\n' % (root, tool))
    ctx.template("BUILD", Label("//tools/toolchain:cuda.BUILD"))

cuda_repository = repository_rule(_cuda_impl)

_PYTHON_SCRIPT = """#!/bin/sh
export LD_LIBRARY_PATH="${{LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}}{root}/python/lib"
exec "{root}/{part}/bin/python3" "$@"
"""

def _pythons_impl(ctx):
    parts = ["python" + build for build in PYTHON_BUILDS]
    root = install_parts(ctx, parts)
    for part in parts:
        ctx.file(part, _PYTHON_SCRIPT.format(root = root, part = part))
    ctx.file("BUILD", "exports_files(%r)\n" % parts)

pythons_repository = repository_rule(_pythons_impl)

def _neighbours_impl(ctx):
    prefix = install_parts(ctx, ["neighbours"]) + "/neighbours"
    for program in ["mpirun", "python"]:
        ctx.file(program, '#!/bin/sh\nexec "%s/bin/%s" "$@"\n' % (prefix, program))
    ctx.symlink(prefix + "/lib/libjemalloc.so.2", "libjemalloc.so.2")
    ctx.file("BUILD", 'exports_files(["libjemalloc.so.2", "mpirun", "python"])\n')

neighbours_repository = repository_rule(_neighbours_impl)

def _packaging_impl(ctx):
    ctx.file("bin_folder", install_parts(ctx, ["packaging"]) + "/packaging/bin")
    ctx.file("BUILD", 'exports_files(["bin_folder"])\n')

packaging_repository = repository_rule(_packaging_impl)

def _old_runtime_impl(ctx):
    prefix = install_parts(ctx, ["old_runtime"]) + "/old_runtime"
    ctx.symlink(prefix + "/targets/x86_64-linux/lib/libcudart_static.a", "libcudart_static.a")
    ctx.file("BUILD", 'exports_files(["libcudart_static.a"])\n')

old_runtime_repository = repository_rule(_old_runtime_impl)
