# The wheel, the tarball and the pytest plug-in, as a user gets them.

load("//tests:pytest.bzl", "pytest_suite")

pytest_suite(
    name = "package_test",
    data = [
        "//tests/e2e/programs:steps",
        "//tools/package:pack",
    ],
)
