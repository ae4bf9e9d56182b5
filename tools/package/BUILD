# The tarball, the wheel, and the hook through which pip builds the wheel.

package(default_visibility = ["//:__subpackages__"])

cc_binary(
    name = "launcher",
    srcs = ["launcher.cc"],
    linkopts = [
        "-static-libstdc++",
        "-static-libgcc",
        "-Wl,--strip-all",
    ],
    deps = ["//core/base:version"],
)

sh_binary(
    name = "stage",
    srcs = ["stage.sh"],
    data = [
        ":launcher",
        "//:installed",
        "//tools:install.sh",
        "@licenses",
    ],
)

sh_binary(
    name = "pack",
    srcs = ["pack.sh"],
    data = [
        "hatch_build.py",
        ":stage",
        "//:README.md",
        "//:pyproject.toml",
        "//core/base:version.h",
        "@packaging//:bin_folder",
    ],
)

exports_files(["pack.sh"])
