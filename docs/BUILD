# //tools/rules generates the command's text from these pages.
exports_files(
    [
        "compute-sanitizer.md",
        "errors.md",
        "rules.md",
    ],
    visibility = ["//:product"],
)

sh_test(
    name = "rules_test",
    size = "small",
    srcs = ["rules_test.sh"],
    data = [
        "errors.md",
        "rules.md",
        "//tests/e2e/scenarios:sources",
    ],
)
