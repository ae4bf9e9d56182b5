"""The libraries of the core."""

def core_library(name, srcs, **kwargs):
    """A cc_library that the sanitizers' builds compile as one file.

    Most of such a build's time would go on reading the same headers again.

    Args:
      name: the target.
      srcs: its sources, whose private names must differ.
      **kwargs: passed to cc_library.
    """
    includes = ['#include "%s/%s"' % (native.package_name(), src) for src in srcs if src.endswith(".cc")]
    native.genrule(
        name = name + "_whole",
        outs = [name + ".whole.cc"],
        cmd = "echo '%s' >$@" % "\n".join(includes),
    )
    native.cc_library(
        name = name,
        srcs = select({
            "//tools/toolchain:sanitizer": [name + ".whole.cc"],
            "//conditions:default": srcs,
        }),
        textual_hdrs = select({
            "//tools/toolchain:sanitizer": srcs,
            "//conditions:default": [],
        }),
        **kwargs
    )
