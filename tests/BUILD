exports_files(["pytest.sh"])
