# The commands that read logs and explain cuvet, as installed.

load("//tests:pytest.bzl", "pytest_suite")

# Files in each format version that was released. They must never be edited.
filegroup(
    name = "released",
    srcs = glob(["released/**"]),
    visibility = ["//:product"],
)

pytest_suite(
    name = "commands_test",
    data = [
        ":released",
        # The schema of the OASIS standard SARIF 2.1.0, unchanged. Copyright OASIS Open.
        "sarif-schema-2.1.0.json.gz",
        "//:installed",
        "//tests/e2e/programs:steps",
        "//tests/e2e/scenarios:shared",
        "//tests/fake_cuda:libhost_kernels.so",
        "//tools:install.sh",
        "@neighbours//:mpirun",
    ],
)
