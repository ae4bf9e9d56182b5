load("//tests:pytest.bzl", "pytest_suite")

pytest_suite(
    name = "headers_test",
    data = [
        "//shim:entry_points.inc",
        "//shim:unfollowed.txt",
        "@cuda//:include/cuda.h",
        "@cuda//:include/cuda_runtime_api.h",
    ],
)
