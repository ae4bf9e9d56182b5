filegroup(
    name = "package",
    srcs = glob(["cuvet/*.py"]) + [
        "cuvet/_native.pyi",
        "cuvet/py.typed",
        "//tools/python/native:modules",
    ],
    visibility = ["//visibility:public"],
)
