#!/usr/bin/env python3
"""Writes compile_commands.json, for clangd and other tools, in the root of the checkout."""

import json
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Clang rejects the first, and warns of more than GCC does.
DROPPED = {"-fno-canonical-system-headers", "-Werror"}


def bazel(*arguments: str) -> str:
    return subprocess.check_output(["tools/bazel", *arguments], cwd=ROOT, text=True).strip()


def unity_sources(commands: list[list[str]]) -> dict[str, list[str]]:
    """The sources that each unity_library's generated file includes."""
    return {
        output[1]: re.findall(r'#include "(.+?)"', command[-1])
        for command in commands
        if (output := re.search(r">(\S+\.whole\.cc)$", command[-1]))
    }


def main() -> None:
    execution_root = Path(bazel("info", "execution_root"))
    # The execution root's own external/ holds only what the last build needed.
    folders = {"bazel-out/": execution_root, "external/": execution_root.parents[1]}

    def absolute(argument: str) -> str:
        return re.sub(
            r"^(-I)?(bazel-out/|external/)",
            lambda match: f"{match[1] or ''}{folders[match[2]]}/{match[2]}",
            argument,
        )

    query = 'mnemonic("CppCompile|Genrule", //...)'
    actions = json.loads(bazel("aquery", "--output=jsonproto", query))["actions"]
    unity = unity_sources([a["arguments"] for a in actions if a["mnemonic"] == "Genrule"])
    entries = {}
    for action in actions:
        if action["mnemonic"] != "CppCompile":
            continue
        compiler, *arguments = action["arguments"]
        flags_end = arguments.index("-c")
        compiled = arguments[flags_end + 1]
        # GCC knows its sysroot, but Clang must be told.
        triple = Path(compiler).name.removesuffix("-g++")
        flags = [f"--sysroot={Path(compiler).parents[1]}/{triple}/sysroot"]
        flags += [absolute(flag) for flag in arguments[:flags_end] if flag not in DROPPED]
        for source in map(absolute, unity.get(compiled, [compiled])):
            command = [compiler, *flags, "-c", source]
            entries[source] = {"directory": str(ROOT), "file": source, "arguments": command}

    output = ROOT / "compile_commands.json"
    output.write_text(json.dumps(list(entries.values()), indent=1) + "\n")
    print(f"Wrote {len(entries)} commands to {output}")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        raise SystemExit(error.returncode) from None
