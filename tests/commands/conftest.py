import subprocess

import pytest

from commands import PREFIX, SCENARIOS, cuvet, log_of


@pytest.fixture(scope="session", autouse=True)
def _install():
    subprocess.run(["tools/install.sh", PREFIX], check=True)


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def overrun_log():
    return log_of("overrun", "mislabel")


@pytest.fixture(scope="session")
def clean_log():
    return log_of("correct")


@pytest.fixture(scope="session")
def varied_log():
    """A finding of each rule that has a scenario."""
    rows = [line.split("\t") for line in cuvet("run", SCENARIOS, "list").stdout.splitlines()]
    lines = []
    for _, name, _, _, _, options, machine, *_ in {row[3]: row for row in rows[::-1]}.values():
        variables = dict(f"FAKE_CUDA_{setting}".split("=") for setting in machine.split())
        command = ["run", "--log-format=json", SCENARIOS, "mistake", name]
        log = cuvet(*command, CUVET_OPTIONS=options, **variables).stderr
        lines += [line for line in log.splitlines(keepends=True) if line.startswith("{")]
    return "".join(lines)
