"""An aspect that runs clang-tidy on each C++ source."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")

def _impl(target, ctx):
    if CcInfo not in target:
        return []
    cc = target[CcInfo].compilation_context
    gcc_dir, triple_dir = find_cpp_toolchain(ctx).built_in_include_directories[:2]
    outs = []
    for src in getattr(ctx.rule.files, "srcs", []):
        if not src.is_source or src.extension != "cc":
            continue
        out = ctx.actions.declare_file("%s.%s.tidy" % (ctx.label.name, src.basename))
        args = ctx.actions.args()
        args.add_all([out, ctx.file._tidy, "--quiet", "--config-file=" + ctx.file._config.path, src, "--"])
        args.add_all(["-std=c++20", "--gcc-install-dir=" + gcc_dir, "--sysroot=" + triple_dir + "/sysroot"])
        args.add_all(cc.quote_includes, before_each = "-iquote")
        args.add_all(cc.includes, format_each = "-I%s")
        args.add_all(cc.system_includes, before_each = "-isystem")
        args.add_all(cc.defines, format_each = "-D%s")
        args.add_all(getattr(ctx.rule.attr, "local_defines", []), format_each = "-D%s")
        ctx.actions.run_shell(
            command = 'out=$1; shift; "$@" >"$out" 2>&1 || { cat "$out"; exit 1; }',
            arguments = [args],
            inputs = depset([src, ctx.file._config, ctx.file._tidy], transitive = [cc.headers]),
            outputs = [out],
            mnemonic = "ClangTidy",
        )
        outs.append(out)
    return [OutputGroupInfo(clang_tidy = outs)]

clang_tidy = aspect(
    _impl,
    attrs = {
        "_config": attr.label(default = "//:.clang-tidy", allow_single_file = True),
        "_tidy": attr.label(default = "@conda//:clang-tidy", allow_single_file = True),
    },
    toolchains = use_cpp_toolchain(),
)
