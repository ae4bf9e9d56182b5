"""Written suppressions leave only new findings to fail."""

import gzip
from pathlib import Path

import pytest

from commands import STEPS, cuvet, edited, log_of, report, rules_in, saved


def accept(log):
    assert cuvet("report", "--write-suppressions=known.supp", stdin=log).returncode in (0, 1)


def remaining(log):
    return rules_in(report("--suppressions=known.supp", stdin=log)[1])


def with_frames(log, edit):
    return edited(log, lambda record: [edit(frame) for frame in record.get("stack", [])])


def test_only_a_new_finding_fails(overrun_log):
    accept(overrun_log)
    assert report("--suppressions=known.supp", stdin=overrun_log)[0] == 0
    assert remaining(log_of("overrun", "overrun_elsewhere")) == ["copy-out-of-bounds"]


def test_every_kind_of_finding_can_be_accepted(varied_log):
    accept(varied_log)
    assert remaining(varied_log) == []


def test_the_program_takes_the_same_file(overrun_log):
    accept(overrun_log)
    flags = ["--suppressions=known.supp", "--error-exitcode=9"]
    assert cuvet("run", *flags, STEPS, "overrun").returncode == 0
    assert cuvet("run", *flags, STEPS, "overlap").returncode == 9


def test_an_entry_outlasts_edits_but_covers_no_second_mistake(overrun_log):
    accept(overrun_log)
    moved = with_frames(overrun_log, lambda frame: frame.update(line=frame.get("line", 0) + 5))
    assert remaining(moved) == []
    assert len(remaining(overrun_log + moved)) == 2


@pytest.mark.parametrize("name", ['operator""_x', "a[*]?", "x # y", "a\\b", "two\nlines", "é\x1b"])
def test_an_odd_name_can_be_accepted(name, overrun_log):
    log = with_frames(overrun_log, lambda frame: frame.update(function=name))
    accept(log)
    assert remaining(log) == []


def test_writing_keeps_the_file_and_repeats_nothing(overrun_log):
    saved("# mine\nrule=double-free", "known.supp")
    accept(overrun_log)
    once = Path("known.supp").read_text()
    accept(overrun_log)
    assert once.startswith("# mine\nrule=double-free\n")
    assert Path("known.supp").read_text() == once


@pytest.mark.parametrize(
    "entry",
    ["rule=copy-*", "function=*Upload", "file=programs/*.cc", "library=steps", "kernel=Sum<*>"],
)
def test_each_key_takes_a_glob(entry):
    log = edited(log_of("overrun"), lambda record: record.update(kernel="Sum<float>"))
    saved(entry, "known.supp")
    assert remaining(log) == []
    saved(entry + "x", "known.supp")
    assert remaining(log) == ["copy-out-of-bounds"]


def test_only_entries_that_nothing_used_are_listed():
    saved("rule=copy-overlap\nrule=double-free\n", "known.supp")
    log = log_of("overlap", options=["--suppressions=known.supp"])
    status, merged = report("--suppressions=known.supp", stdin=log)
    assert (status, merged["suppressed"]) == (0, 1)
    assert merged["remarks"] == ["known.supp:2: unused suppression: rule=double-free"]


@pytest.mark.parametrize(
    ("entry", "options", "is_in_doubt"),
    [
        ("function=main", [], True),
        ("function=main", ["--print-limit=0"], False),
        ("rule=copy-*", [], False),
    ],
)
def test_an_entry_that_may_hide_unlogged_stacks_is_named(entry, options, is_in_doubt):
    log = log_of("overrun", "overrun", options=options)
    _, merged = report("--suppressions", saved(entry, "known.supp"), stdin=log)
    assert any("--print-limit 0" in remark for remark in merged["remarks"]) == is_in_doubt


def test_an_entry_in_doubt_still_says_that_it_is_outgrown():
    log = log_of("overrun", "overrun", "overrun_elsewhere")
    _, merged = report("--suppressions", saved("function=main sites=1", "known.supp"), stdin=log)
    remarks = "".join(merged["remarks"])
    assert "--print-limit 0" in remarks and "more call sites match" in remarks


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_saved_form_reads_the_same(encoding, pack, overrun_log):
    saved(pack("\r\n# café\r\nrule=copy-*".encode(encoding)), "known.supp")
    assert remaining(overrun_log) == []
    assert "[copy-" not in cuvet("run", "--suppressions=known.supp", STEPS, "overrun").stderr


@pytest.mark.parametrize("command", [["report"], ["run", STEPS]])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\nfucntion=main", "known.supp:2: unknown key 'fucntion'"),
        ("version=2", "known.supp:1: this cuvet reads version 1"),
        ('function="open', "known.supp:1: "),
        ("file=" + "x" * 70_000, "known.supp:1: the line is longer"),
        ("api=x\n" * 50_001, "known.supp:50001: the file has more than 50,000 entries"),
    ],
    ids=["key", "version", "quote", "length", "entries"],
)
def test_a_bad_line_stops_the_command(command, text, cause, clean_log):
    done = cuvet(
        command[0], "--suppressions", saved(text, "known.supp"), *command[1:], stdin=clean_log
    )
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
