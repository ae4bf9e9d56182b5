"""An aspect that runs clang-tidy on each C++ target."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")

def _impl(target, ctx):
    files = getattr(ctx.rule.files, "srcs", [])
    if [file for file in files if file.basename.endswith(".whole.cc")]:
        files = files + ctx.rule.files.textual_hdrs
    sources = [file for file in files if file.is_source and file.extension == "cc"]
    if CcInfo not in target or not sources or "no-tidy" in ctx.rule.attr.tags:
        return []

    # Most of clang-tidy's time goes on the libraries' headers, so a target's sources are
    # checked as one file. Their private names must therefore differ.
    unit = ctx.actions.declare_file(ctx.label.name + ".tidy.cc")
    ctx.actions.write(unit, "".join(['#include "%s"\n' % source.path for source in sources]))

    cc = target[CcInfo].compilation_context
    gcc_dir, triple_dir = find_cpp_toolchain(ctx).built_in_include_directories[:2]
    report = ctx.actions.declare_file(ctx.label.name + ".tidy")
    args = ctx.actions.args()
    args.add_all([report, ctx.file._tidy, "--quiet", "--config-file=" + ctx.file._config.path, unit, "--"])
    args.add_all(["-std=c++20", "--gcc-install-dir=" + gcc_dir, "--sysroot=" + triple_dir + "/sysroot"])
    args.add_all(cc.quote_includes, before_each = "-iquote")
    args.add_all(cc.includes, format_each = "-I%s")
    args.add_all(cc.system_includes, before_each = "-isystem")
    args.add_all(cc.defines, format_each = "-D%s")
    args.add_all(getattr(ctx.rule.attr, "local_defines", []), format_each = "-D%s")

    # From precompile_for_tidy.sh. A target that uses none of those libraries is quicker without it.
    if "tidy_pch" in ctx.var and "external/conda/include" in cc.system_includes.to_list():
        args.add("-include-pch", ctx.var["tidy_pch"])
    ctx.actions.run_shell(
        command = 'out=$1; shift; "$@" >"$out" 2>&1 || { cat "$out"; exit 1; }',
        arguments = [args],
        inputs = depset(files + [unit, ctx.file._config, ctx.file._tidy], transitive = [cc.headers]),
        outputs = [report],
        mnemonic = "ClangTidy",
    )
    return [OutputGroupInfo(clang_tidy = [report])]

clang_tidy = aspect(
    _impl,
    attrs = {
        "_config": attr.label(default = "//:.clang-tidy", allow_single_file = True),
        "_tidy": attr.label(default = "@conda//:clang-tidy", allow_single_file = True),
    },
    toolchains = use_cpp_toolchain(),
)
