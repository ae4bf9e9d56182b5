"""A log as people save it gives the same report, and a damaged one never passes."""

import bz2
import gzip
import lzma
from pathlib import Path

import pytest

from commands import HERE, STEPS, cuvet, edited, on_terminal, report, rules_in, saved


def each_line(pattern):
    return lambda log: "".join(pattern.replace("LINE", line) for line in log.splitlines())


SAVED_FORMS = {
    "bom": lambda log: log.encode("utf-8-sig"),
    "crlf": each_line("LINE\r\n"),
    "cr": each_line("LINE\r"),
    "utf16le": lambda log: ("\ufeff" + log).encode("utf-16-le"),
    "utf16be": lambda log: ("\ufeff" + log).encode("utf-16-be"),
    "gzip": lambda log: gzip.compress(log.encode()),
    "gzip of utf16": lambda log: gzip.compress(log.encode("utf-16")),
    "joined gzips": lambda log: b"".join(gzip.compress(x) for x in log.encode().splitlines(True)),
    "blank lines": each_line("\n  \nLINE\n\n"),
    "rank prefix": each_line("[rank0]: LINE\n"),
    "mpi tag": each_line("[1,0]<stderr>:LINE\n"),
    "colour": each_line("\033[31mLINE\033[0m\n"),
    "progress bar": each_line("\r 40%|####  | {'loss': 1.5}LINE\n"),
    "program's json": each_line('{"type":"step","loss":NaN}\n{"broken\nLINE\n'),
    "latin-1 output": lambda log: b"caf\xe9\n" + log.encode(),
    "no last newline": str.rstrip,
    "new fields": lambda log: edited(log, lambda record: record.update(later={"a": [1]})),
    "new type": lambda log: log + '{"version":1,"type":"later","pid":1}\n',
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_saved_form_reads_the_same(form, overrun_log):
    assert report(saved(SAVED_FORMS[form](overrun_log))) == report(saved(overrun_log))


DAMAGE = {
    ":1: it is empty": lambda log: "",
    ":1: it holds no JSON record": lambda log: "loss 1.5\n",
    ":2: the record is cut short": lambda log: log[:-20],
    ":3: the record is cut short": lambda log: log + "{",
    ":2: the record is damaged at its byte": lambda log: log.replace('"calls":', '"calls"'),
    ":1: the record has version 2, and cuvet": lambda log: log.replace('n":1', 'n":2'),
    ':2: the summary\'s "errors" is missing': lambda log: log.replace('"errors"', '"x"'),
    ":3: the JSON is nested deeper than the limit of 64": lambda log: log + '{"a":' * 100_000,
    ":3: the line is longer than the limit of": lambda log: log + "x" * (5 << 20) + "\n",
    ":3: the line holds NUL bytes": lambda log: log + "\0" * 512,
    ":1: the line holds NUL bytes": lambda log: log.encode("utf-16-le"),
    "UTF-8 records were appended to UTF-16": lambda log: log.encode("utf-16") + log.encode(),
    "the gzip data is cut short": lambda log: gzip.compress(log.encode())[:-4],
    "the line holds NUL bytes: it is damaged, binary": lambda log: lzma.compress(log.encode()),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_named(cause, clean_log):
    status, merged = report(saved(DAMAGE[cause](clean_log)))
    assert (status, merged["passed"]) == (2, False)
    assert any(cause in said and said.startswith("log.jsonl:") for said in merged["problems"])


def test_what_can_be_read_is_still_reported(overrun_log):
    status, merged = report(saved(overrun_log[:200] + overrun_log))
    assert (status, len(merged["findings"])) == (2, 2)


def test_a_lost_finding_is_noticed(overrun_log):
    start, _, *rest = overrun_log.splitlines(keepends=True)
    status, merged = report(stdin="".join([start, *rest]))
    assert status == 2
    assert "findings in its summary that are not in the logs" in merged["problems"][0]


def test_a_finding_in_text_does_not_pass(clean_log):
    status, merged = report(stdin=clean_log + cuvet("run", STEPS, "overrun").stderr)
    assert status == 2
    assert "--log-format=json" in merged["problems"][0]


def test_a_folder_may_hold_other_files_but_no_empty_log(clean_log):
    saved(clean_log, "logs/a.jsonl")
    saved(b"\x7fELF\0\0", "logs/program")
    saved("notes\n", "logs/README.md")
    assert report("logs")[0] == 0
    saved("", "logs/b.jsonl")
    assert report("logs")[0] == 2


@pytest.mark.parametrize("junk", ["x\0y\n", "x" * (5 << 20) + "\n"], ids=["nul", "long"])
def test_records_after_binary_output_are_not_passed_over(junk, clean_log, overrun_log):
    saved(clean_log, "logs/a.jsonl")
    saved(junk + overrun_log, "logs/job.out")
    status, merged = report("logs")
    assert (status, merged["errors"]) == (2, 1)


@pytest.mark.parametrize("ending", ["txt", "json", "sarif", "xml", "html"])
def test_a_folder_may_hold_earlier_reports(ending, overrun_log):
    saved(overrun_log, "logs/a.jsonl")
    before = report("logs")
    assert cuvet("report", "logs", "-o", f"logs/out.{ending}").returncode == 1
    assert report("logs") == before


@pytest.mark.parametrize("opening", ['<?xml version="1.0"?>', "<!DOCTYPE html>"])
def test_another_tools_report_is_read_like_any_file(opening, clean_log):
    saved(clean_log, "logs/a.jsonl")
    saved(f"{opening}\n<pre>\n{cuvet('run', STEPS, 'overrun').stderr}</pre>\n", "logs/results")
    status, merged = report("logs")
    assert status == 2
    assert "this finding is text" in merged["problems"][0]


def test_records_after_utf16_output_are_not_passed_over(clean_log, overrun_log):
    saved(clean_log, "logs/a.jsonl")
    saved("loss 1.5\n".encode("utf-16") + overrun_log.encode(), "logs/job.out")
    status, merged = report("logs")
    assert status == 2
    assert "UTF-8 records were appended" in merged["problems"][0]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("padding", [b"", b"x"])
def test_records_amid_utf16_are_not_passed_over(encoding, padding, clean_log, overrun_log):
    middle = padding + overrun_log.encode()
    middle += b"x" * (len(middle) % 2)
    around = ("\ufeff" + clean_log).encode(encoding)
    assert report(saved(around + middle + around))[0] == 2


def test_records_appended_to_a_gzip_are_read(clean_log, overrun_log):
    status, merged = report(saved(gzip.compress(clean_log.encode()) + overrun_log.encode()))
    assert (status, merged["errors"]) == (1, 1)


@pytest.mark.parametrize("pack", [lzma.compress, bz2.compress])
def test_a_log_in_another_packing_fails_its_folder(pack, clean_log):
    saved(clean_log, "logs/a.jsonl")
    saved(pack(clean_log.encode()), "logs/b.jsonl.packed")
    assert report("logs")[0] == 2


def test_a_file_that_cannot_be_unpacked_is_passed_over_with_the_cause(clean_log):
    saved(clean_log, "logs/a.jsonl")
    saved(lzma.compress(b"weights"), "logs/data.xz")
    status, merged = report("logs")
    assert status == 0
    assert "data.xz was passed over, as it holds no record" in merged["remarks"][0]


def test_a_large_log_shows_progress_on_a_terminal_only(clean_log):
    saved(clean_log + ("x" * 999 + "\n") * 20_000)
    assert b"\rcuvet: read 16 MB (8" in on_terminal("report", "log.jsonl")
    assert cuvet("report", "log.jsonl").stderr == ""


def test_an_empty_folder_does_not_pass():
    Path("logs").mkdir()
    status, merged = report("logs")
    assert (status, merged["problems"]) == (2, ["logs: the folder is empty"])


def test_files_of_format_version_1_open_whole():
    log, suppressions = HERE / "released/1/run.jsonl", HERE / "released/1/known.supp"
    status, merged = report(log)
    assert (status, merged["problems"]) == (1, [])
    assert sum(group["count"] for group in merged["findings"]) == log.read_text().count('"finding"')
    status, merged = report(log, "--suppressions", suppressions)
    assert (status, rules_in(merged)) == (0, [])
    assert not any("unused" in remark for remark in merged["remarks"])
