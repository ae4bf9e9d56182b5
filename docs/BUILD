# //tools/rules generates the command's text from these pages.
exports_files(
    [
        "compute-sanitizer.md",
        "rules.md",
    ],
    visibility = ["//:product"],
)

sh_test(
    name = "rules_test",
    size = "small",
    srcs = ["rules_test.sh"],
    data = [
        "rules.md",
        "//tests/e2e/scenarios:sources",
    ],
)
