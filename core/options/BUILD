package(default_visibility = ["//:product"])

genrule(
    name = "rule_list",
    srcs = ["//docs:rules.md"],
    outs = ["rule_list.inc"],
    cmd = r"""sed -En 's/^### (.+)/-\1, "\1")/; T; :a; s/^([^,]*)-(.)/\1\u\2/; ta; s/^/CUVET_RULE(k/p' $< >$@""",
)

cc_library(
    name = "rule",
    hdrs = ["rule.h"],
    textual_hdrs = ["rule_list.inc"],
)

cc_library(
    name = "options",
    srcs = ["options.cc"],
    hdrs = [
        "options.h",
        "run_status.h",
    ],
    textual_hdrs = ["option_list.inc"],
    deps = [
        ":rule",
        "//core/base:text",
        "@conda//:absl",
    ],
)
