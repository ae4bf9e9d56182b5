"""Gives each phase of a test the findings that were logged during it."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest

from ._pytest_logs import Log, Record, explain

_WARNINGS = "cuvet warnings"


def _expected_rules(item: pytest.Item) -> set[str] | None:
    """None without a marker. Empty if any error or warning will do."""
    markers = list(item.iter_markers("cuvet_expect"))
    return {str(rule) for marker in markers for rule in marker.args} if markers else None


def _fail(call: pytest.CallInfo[None], message: str) -> None:
    try:
        pytest.fail(message, pytrace=False)
    except pytest.fail.Exception:
        call.excinfo = pytest.ExceptionInfo.from_current()


class Watcher:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._found: list[Record] = []  # In the current test.
        self._is_in_test = False  # A report is then a subtest's.
        self._warnings: dict[str, str] = {}

    def pytest_report_header(self) -> str:
        return "cuvet: checking CUDA calls"

    def pytest_runtest_logstart(self) -> None:
        self._log.set_aside()
        self._found.clear()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        self._is_in_test = True
        yield
        self._is_in_test = False

    def _unmet(self, expected: set[str] | None) -> str:
        if expected is None or self._is_in_test:
            return ""
        found = {finding["rule"] for finding in self._found}
        if missing := expected - found:
            instead = f"; found {', '.join(sorted(found))}" if found else ""
            return f"cuvet: expected {', '.join(sorted(missing))}, which was not found{instead}"
        if not expected and all(finding["severity"] == "note" for finding in self._found):
            return "cuvet: expected an error or a warning, and none was found"
        return ""

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        findings = self._log.take_findings()
        self._found += findings
        expected = _expected_rules(item)
        if expected is not None:
            findings = [found for found in findings if expected and found["rule"] not in expected]
        severities = {finding["severity"] for finding in findings}
        text = explain(findings) if findings else ""

        has_failed = call.excinfo is not None and not call.excinfo.errisinstance(
            pytest.skip.Exception
        )
        if "error" in severities and not has_failed:
            _fail(call, text)
        elif call.when == "call" and call.excinfo is None and (unmet := self._unmet(expected)):
            _fail(call, unmet)
        ours = call.excinfo if not has_failed and "error" in severities else None

        report = (yield).get_result()

        # unittest's own skip or failure may have taken the place of ours.
        if "error" in severities and report.skipped and not hasattr(report, "wasxfail"):
            report.outcome, report.longrepr = "failed", text
        elif text and report.failed and (ours is None or call.excinfo is not ours):
            if hasattr(report.longrepr, "addsection"):
                report.longrepr.addsection("cuvet", text)
            else:
                report.sections.append(("cuvet", text))
        elif not report.failed and severities - {"note"}:
            report.sections.append((_WARNINGS, text))

    # With pytest-xdist, only reports reach the process that has the terminal.
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for title, text in report.sections:
            if title == _WARNINGS:
                self._warnings[f"{report.nodeid} ({report.when})"] = text

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._warnings:
            terminalreporter.section("cuvet findings that failed no test", yellow=True)
        for test, text in self._warnings.items():
            terminalreporter.line(f"{test}\n{text}\n")
