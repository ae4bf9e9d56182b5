"""Gives each phase of a test the findings that were logged during it."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

import pytest

from ._pytest_logs import Log, Record, explain

_WARNINGS = "cuvet warnings"
_VICTIM = "cuvet victim"
_FATAL_RULES = ("kernel-fault", "hardware-error")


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
        self._victims: dict[str, str] = {}
        self._culprit = ""  # The test that has killed this process's context.
        self._has_culprit_failed = False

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

    def _mark_as_victim(self, item: pytest.Item, report: pytest.TestReport) -> None:
        reason = f"cuvet: a victim of the GPU fault in {self._culprit}, after which CUDA fails"
        # Unless the fault has failed the run, a test that could not run must do so.
        if self._has_culprit_failed:
            path, line, _ = item.location
            report.outcome, report.longrepr = "skipped", (path, (line or 0) + 1, reason)
            report.sections.append((_VICTIM, reason))
        else:
            report.sections.append(("cuvet", reason))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        calls_after_fault = self._log.calls_after_fault
        findings = self._log.take_findings()
        self._found += findings
        if any(found["rule"] in _FATAL_RULES and found["pid"] == os.getpid() for found in findings):
            self._culprit, self._has_culprit_failed = item.nodeid, False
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

        if item.nodeid == self._culprit:
            self._has_culprit_failed |= report.failed
        elif (
            self._culprit
            and report.failed
            and "error" not in severities
            and self._log.calls_after_fault > calls_after_fault
        ):
            self._mark_as_victim(item, report)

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
            elif title == _VICTIM:
                self._victims[report.nodeid] = text

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._victims:
            terminalreporter.section("tests skipped after a GPU fault", yellow=True)
        for test, reason in self._victims.items():
            terminalreporter.line(f"{test}: {reason}")
        if self._warnings:
            terminalreporter.section("cuvet findings that failed no test", yellow=True)
        for test, text in self._warnings.items():
            terminalreporter.line(f"{test}\n{text}\n")
