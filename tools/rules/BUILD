genrule(
    name = "generate_catalogue",
    srcs = [
        "//docs:compute-sanitizer.md",
        "//docs:errors.md",
        "//docs:rules.md",
    ],
    outs = ["catalogue.cc"],
    cmd = "$(location @conda//:python) $(location generate_catalogue.py) " +
          "$(location //docs:rules.md) $(location //docs:compute-sanitizer.md) " + "$(location //docs:errors.md) >$@",
    tools = [
        "generate_catalogue.py",
        "@conda//:python",
    ],
)

cc_library(
    name = "catalogue",
    srcs = [
        "catalogue.cc",
        "layout.cc",
    ],
    hdrs = [
        "catalogue.h",
        "layout.h",
    ],
    # Nothing here is hot.
    copts = ["-O0"],
    visibility = ["//:product"],
    deps = [
        "//core/base:terminal",
        "@conda//:absl",
    ],
)
