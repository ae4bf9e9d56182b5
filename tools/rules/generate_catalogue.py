"""Prints the definitions of catalogue.h, given rules.md, compute-sanitizer.md and errors.md."""

import re
import sys
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

FOOTNOTE_MARK = "†"
EXAMPLE_COLOURS = {"Given:": "kBold", "Wrong:": "kRed", "Right:": "kGreen"}
SOURCE = """#include "tools/rules/catalogue.h"
namespace cuvet {
const std::vector<RuleDescription>& RuleCatalogue() {
  using enum TextBlock::Kind;
  static const std::vector<RuleDescription> rules = %s;
  return rules;
}
const std::map<std::string_view, std::string_view>& SanitizerFlagAdvice() {
  static const std::map<std::string_view, std::string_view> advice = %s;
  return advice;
}
const std::vector<ErrorDescription>& ErrorCatalogue() {
  static const std::vector<ErrorDescription> errors = %s;
  return errors;
}
}"""


def quoted(text: str) -> str:
    return f'R"manual({text})manual"'


def braced(items: Iterable[str]) -> str:
    return "{" + ",\n".join(items) + "}"


def without_links(markdown: str) -> str:
    """Links work only inside docs/, so one to another page becomes "text (docs/page.md)"."""
    return re.sub(
        r"\[([^\[\]]*)\]\(([^#)]*)[^)]*\)",
        lambda link: f"{link[1]} (docs/{link[2]})" if link[2] else link[1],
        markdown,
    )


def plain(markdown: str) -> str:
    return without_links(markdown).replace("`", "").replace("**", "")


def table_rows(markdown: str) -> list[list[str]]:
    rows = re.findall(r"^\|(?!-)(.*)\|$", markdown, re.MULTILINE)
    return [[cell.strip() for cell in row.split("|")] for row in rows]


def verbatim(text: str, colour: str = "") -> str:
    return braced(["kVerbatim", quoted(text), f"Colour::{colour}" if colour else "{}"])


def text_blocks(markdown: str) -> Iterator[str]:
    for index, block in enumerate(re.split(r"\n\n+", markdown)):
        if index:
            yield verbatim("")
        if block.startswith("|"):
            rows = (
                braced(f"std::string({quoted(plain(cell))})" for cell in row)
                for row in table_rows(block)
            )
            yield braced([".kind = kTable", f".rows = {braced(rows)}"])
        elif block.startswith("- "):
            yield from (braced(["kListItem", quoted(plain(i))]) for i in block[2:].split("\n- "))
        else:
            yield braced(["kParagraph", quoted(plain(block))])


def explanation(details: str, example: str, family: str, notes: str) -> list[str]:
    """The last two fields of a RuleDescription."""
    language, listing = example.split("\n", 1)
    cases = re.split(r"^(?://|#) (?:Wrong|Right)$", listing, flags=re.MULTILINE)
    if len(cases) != len(EXAMPLE_COLOURS):
        sys.exit(f"rules.md: this example needs one Wrong and one Right case:\n{listing}")
    blocks = list(text_blocks(details))
    markdown = without_links(details) + "\n"
    for title, colour in EXAMPLE_COLOURS.items():
        if code := cases.pop(0).strip():
            blocks += [verbatim(""), verbatim(title, colour), verbatim(textwrap.indent(code, "  "))]
            markdown += f"\n**{title}**\n\n```{language}\n{code}\n```\n"
    if notes:
        blocks += [verbatim(""), verbatim(f"{family}:", "kBold"), *text_blocks(notes)]
        markdown += f"\n**{family}:** {without_links(notes)}\n"
    return [braced(blocks), quoted(markdown)]


def rules(page: str) -> Iterator[str]:
    preface, *families = page.split("\n## ")
    overview = {name: rest for name, *rest in (map(plain, row) for row in table_rows(preface))}
    footnotes = [line for line in preface.splitlines() if FOOTNOTE_MARK in line]
    for family in families:
        head, *sections = family.split("\n### ")
        title, _, notes = head.partition("\n")
        for section in sections:
            name, body = section.split("\n", 1)
            details, example, *_ = body.split("\n```")
            details = "\n\n".join(
                [details.strip(), *(footnotes if FOOTNOTE_MARK in details else [])]
            )
            fields = map(quoted, [name, *overview[name], title])
            yield braced([*fields, *explanation(details, example, title, notes.strip())])


def sanitizer_advice(page: str) -> Iterator[str]:
    # The page's other tables have more columns.
    for flags, advice in (row for row in table_rows(page) if len(row) == 2):
        for flag in re.findall(r"`(.*?)`", flags):
            yield braced([quoted(flag), quoted(plain(advice))])


def errors(page: str) -> Iterator[str]:
    for message, names, meaning, links in table_rows(page)[1:]:
        lists = (plain(names).split(", "), re.findall(r"\[(.*?)\]", links))
        yield braced(
            [
                quoted(message),
                quoted(plain(meaning)),
                *(braced(f"std::string_view({quoted(item)})" for item in items) for items in lists),
            ]
        )


if __name__ == "__main__":
    pages = (Path(path).read_text("utf-8") for path in sys.argv[1:])
    source = SOURCE % tuple(braced(read(next(pages))) for read in (rules, sanitizer_advice, errors))
    sys.stdout.buffer.write(source.encode() + b"\n")
