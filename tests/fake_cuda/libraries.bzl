"""Builds shared objects that look like NVIDIA's from outside."""

# Kept frames make stack traces pass through the public function, as with the real libraries.
COPTS = [
    "-fvisibility=hidden",
    "-fno-exceptions",
    "-fno-strict-aliasing",  # Runtime and driver types of one layout stand in for each other.
    "-fno-optimize-sibling-calls",
]

# Like the real static runtime, the fake is one stretch of code that the linker keeps whole, and each
# function starts with instructions that can be moved.
STATIC_COPTS = COPTS + [
    "-fno-function-sections",
    "-fno-toplevel-reorder",
    "-fpatchable-function-entry=5",
]

def fake_shared_library(name, exports, versioned, linkopts = [], **kwargs):
    """A self-contained shared object whose SONAME is its file name.

    Args:
      name: the file, such as "libcudart.so.13".
      exports: patterns of the symbols to export.
      versioned: whether those symbols carry the SONAME as their version.
      linkopts: further linker options.
      **kwargs: passed to cc_binary.
    """
    soname = name.split("/")[-1]
    script = name.replace("/", "_") + ".lds"
    native.genrule(
        name = script + "_rule",
        outs = [script],
        cmd = "echo '%s { global: %s; local: *; };' > $@" % (soname if versioned else "", "; ".join(exports)),
        visibility = ["//visibility:private"],
    )
    native.cc_binary(
        name = name,
        additional_linker_inputs = [script],
        copts = COPTS,
        linkopts = linkopts + [
            "-Wl,-soname," + soname,
            "-Wl,--version-script=$(location %s)" % script,
            "-Wl,-Bsymbolic",
            "-static-libgcc",
            "-static-libstdc++",
            "-pthread",
        ],
        linkshared = True,
        **kwargs
    )

def link_target(name, library):
    """A cc_library that links a program to a fake, which LD_LIBRARY_PATH can still replace."""
    native.cc_library(
        name = name,
        srcs = [library],
        # Turns Bazel's RPATH into a RUNPATH, which is searched after LD_LIBRARY_PATH.
        linkopts = ["-Wl,--enable-new-dtags"],
        deps = ["@cuda//:headers"],
    )
