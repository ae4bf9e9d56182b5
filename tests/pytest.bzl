"""Runs a package's Python files with pytest."""

def pytest_suite(name, data):
    native.sh_test(
        name = name,
        size = "medium",
        srcs = ["//tests:pytest.sh"],
        args = [native.package_name()],
        data = native.glob(["*.py"]) + data + [
            "//tests/fake_cuda:libraries",
            "@neighbours//:python",
        ],
    )
