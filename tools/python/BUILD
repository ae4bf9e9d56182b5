filegroup(
    name = "package",
    srcs = glob(["cuvet/*.py"]) + ["cuvet/py.typed"],
    visibility = ["//visibility:public"],
)
