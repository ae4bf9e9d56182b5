exports_files(["sitecustomize.py"])
