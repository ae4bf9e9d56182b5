load("//tests:pytest.bzl", "pytest_suite")

pytest_suite(
    name = "headers_test",
    data = [
        "//shim/intercept:entry_points.inc",
        "//shim/intercept:failures_only.txt",
        "//shim/intercept:unfollowed.txt",
        "@cuda//:include/cuda.h",
        "@cuda//:include/cuda_runtime_api.h",
    ],
)
