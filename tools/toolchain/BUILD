# The compiler, libraries and linters, all from the prefixes that install.sh fills.

config_setting(
    name = "sanitizer",
    define_values = {"sanitizer": "1"},
    visibility = ["//visibility:public"],
)
