"""Each format is valid, holds every group, and keeps a program's names as text."""

import gzip
import json
import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest

from commands import HERE, cuvet, edited, report, saved

HOSTILE = "</pre></text>]]><script>alert(1)</script>\"'&amp; $0 {0} \x1b[2J\x9b\x07\x00\uffff BAD"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def written(kind, log, *flags):
    return cuvet("report", "--format", kind, saved(log), *flags).stdout


def valid_sarif(text):
    schema = json.loads(gzip.decompress((HERE / "sarif-schema-2.1.0.json.gz").read_bytes()))
    jsonschema.validate(json.loads(text), schema, format_checker=jsonschema.FormatChecker())
    return json.loads(text)["runs"][0]


@pytest.fixture
def hostile_log(overrun_log):
    def poison(value):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, (dict, list)):
                poison(item)
            elif isinstance(item, str) and name not in ("type", "severity") and item[:2] != "0x":
                value[name] = HOSTILE

    return edited(overrun_log, poison).encode().replace(b"BAD", b"\xff\xc3")


def from_source(log, path):
    def move(record):
        for frame in record.get("stack", [])[:1]:
            frame.update(file=str(path), line=2)

    return edited(log, move)


def test_each_format_holds_every_group(varied_log):
    _, merged = report(saved(varied_log))
    groups = merged["findings"]
    assert len({group["rule"] for group in groups}) > 25
    assert written("text", varied_log).count("\n  seen ") == len(groups)
    results = valid_sarif(written("sarif", varied_log))["results"]
    assert len(results) == len(groups) + len(merged["problems"])
    suite = ElementTree.fromstring(written("junit", varied_log)).find("testsuite")
    assert len(suite.findall("*/failure")) == int(suite.get("failures")) == merged["errors"]
    assert len({case.get("name") for case in suite.iter("testcase")}) == int(suite.get("tests"))
    assert Page(written("html", varied_log)).text.count("first seen at") == len(groups)


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_run_without_findings_shows_its_damage(is_damaged, clean_log):
    log = clean_log + "{" * is_damaged
    assert len(valid_sarif(written("sarif", log))["results"]) == is_damaged
    assert len(ElementTree.fromstring(written("junit", log)).findall(".//error")) == is_damaged
    assert ("cut short" in Page(written("html", log)).text) == is_damaged


@pytest.mark.parametrize("kind", ["text", "json", "sarif", "junit", "html"])
def test_no_format_holds_a_control_character(kind, hostile_log):
    text = written(kind, hostile_log)
    assert "alert(1)" in text and ("\ufffd" in text or r"\ufffd" in text.lower())
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f]", text)


def test_names_stay_text(hostile_log):
    assert report(saved(hostile_log))[1]["findings"][0]["message"].startswith(HOSTILE[:-3])
    valid_sarif(written("sarif", hostile_log))
    failure = ElementTree.fromstring(written("junit", hostile_log)).find(".//failure")
    assert failure.get("message").startswith(HOSTILE[:50])
    page = Page(written("html", hostile_log))
    assert "script" not in page.tags and HOSTILE[:50] in page.text


def test_the_page_stands_alone_with_source_and_drawing(overrun_log):
    saved("int before;\ncopy(a < b);\n", "src/up load.cu")
    log = from_source(overrun_log, "/built/elsewhere/src/up load.cu")
    page = Page(written("html", log))
    assert "copy(a < b);" in page.text and "svg" in page.tags
    assert all(link.startswith(("#", "data:")) for link in page.links)
    place = valid_sarif(written("sarif", log))["results"][0]["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == (
        "src/up%20load.cu",
        2,
    )


@pytest.mark.parametrize("path", ["../secret.cu", "link.cu", "{}/secret.cu"])
def test_the_page_quotes_nothing_outside_the_root(path, overrun_log, tmp_path):
    saved("\nhidden words\n", "secret.cu")
    Path("project").mkdir()
    Path("project/link.cu").symlink_to("../secret.cu")
    log = from_source(overrun_log, path.format(tmp_path))
    assert "hidden words" not in written("html", log, "--source-root=project")


@pytest.mark.parametrize(
    ("name", "kind"), [("r.sarif", "sarif"), ("r.xml", "junit"), ("r.html", "html")]
)
def test_the_outputs_ending_chooses_the_format(name, kind, overrun_log):
    done = cuvet("report", saved(overrun_log), "-o", name)
    assert (done.returncode, done.stdout, "failed: 1 error" in done.stderr) == (1, "", True)
    assert Path(name).read_text() == written(kind, overrun_log)
