"""Libraries and tests that are compiled as one file."""

def unity_library(name, srcs, textual_hdrs = [], **kwargs):
    """A cc_library that is compiled as one file.

    Most of the build's time would go on reading the same headers again.

    Args:
      name: the target.
      srcs: its sources, whose private names must differ.
      textual_hdrs: as for cc_library.
      **kwargs: passed to cc_library.
    """
    sources = [src for src in srcs if src.endswith(".cc")]
    includes = ['#include "%s/%s"' % (native.package_name(), src) for src in sources]
    native.genrule(
        name = name + "_whole",
        outs = [name + ".whole.cc"],
        cmd = "echo '%s' >$@" % "\n".join(includes),
    )
    native.cc_library(
        name = name,
        srcs = [name + ".whole.cc"] + [src for src in srcs if src not in sources],
        textual_hdrs = sources + textual_hdrs,
        **kwargs
    )

def unity_test(name, srcs, deps, **kwargs):
    """A cc_test that is compiled as one file.

    Args:
      name: the target.
      srcs: its sources, whose private names must differ, and its headers.
      deps: as for cc_test.
      **kwargs: passed to cc_test.
    """
    unity_library(
        name = name + "_cases",
        testonly = True,
        srcs = srcs,
        copts = ["-O0"],
        deps = deps,
        alwayslink = True,
    )
    native.cc_test(name = name, deps = [name + "_cases"], **kwargs)
