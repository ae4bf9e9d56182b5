# The tarball, the wheel, and the backend through which pip builds the wheel.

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
    name = "pack",
    srcs = ["pack.sh"],
    data = glob(["*.py"]) + [
        ":launcher",
        "//:README.md",
        "//:installed",
        "//core/base:version.h",
        "//tools:install.sh",
        "@conda//:objdump",
        "@conda//:python",
    ],
)

exports_files(["pack.sh"])
