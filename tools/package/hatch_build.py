"""Tells hatchling, the build backend, which files go into the wheel."""

import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BazelHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            sys.exit("cuvet cannot be installed in editable mode.")
        # pack.sh runs under Bazel, so it brings the files. Under pip they must be built first.
        staged = Path(os.environ.get("CUVET_STAGED") or self._build())

        # The prefix goes inside the package, the one place that every installer keeps whole.
        build_data["force_include"] = {
            str(folder): "" if folder.name == "python" else f"cuvet/{folder.name}"
            for folder in sorted((staged / "prefix").iterdir())
        }
        build_data["shared_scripts"] = {str(staged / "launcher"): "cuvet"}
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-linux_x86_64"

    def _build(self) -> str:
        system = f"{platform.system()} on {platform.machine()}"
        if system != "Linux on x86_64":
            sys.exit(f"cuvet needs Linux on x86_64, and this is {system}.")
        # No server, outputs or links stay behind, and a server of the same checkout is left alone.
        self._scratch = tempfile.TemporaryDirectory(prefix="cuvet-build-")
        staged = f"{self._scratch.name}/staged"
        command = ["tools/bazel", "--batch", f"--output_base={self._scratch.name}/bazel", "run"]
        command += ["--experimental_convenience_symlinks=ignore", "//tools/package:stage", staged]
        if subprocess.run(command, cwd=self.root).returncode != 0:
            sys.exit("cuvet could not be built; the cause is above.")
        return staged
