#ifndef CUVET_TOOLS_REPORT_WRITERS_PAGE_STYLE_H_
#define CUVET_TOOLS_REPORT_WRITERS_PAGE_STYLE_H_

namespace cuvet {

inline constexpr char kPageStyle[] = R"css(
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --ink: #1b1f24; --faint: #59636e; --line: #d3d9e0;
  --error: #c4202b; --warning: #8a5c00; --note: #0b62c4; --good: #17753a;
  --mark: #fff0c2; --live: #d5e2f0; --inside: #2f74c8;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1318; --card: #181d24; --ink: #e4e9ef; --faint: #9aa5b1; --line: #353d48;
    --error: #ff7b72; --warning: #e3b341; --note: #79b8ff; --good: #56d364;
    --mark: #40361a; --live: #2c3d52; --inside: #58a0f5;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 62rem; margin: 0 auto; padding: 1.5rem 1rem; overflow-wrap: anywhere;
  background: var(--page); color: var(--ink); font: 15px/1.45 system-ui, sans-serif;
}
h1 { margin: 0; font-size: 1.6rem; }
h2 { margin: 1.8rem 0 .6rem; font-size: 1.15rem; }
h3 { margin: 1.2rem 0 .5rem; padding-top: .8rem; border-top: 1px solid var(--line); font-size: 1em; }
p, ul { margin: .5rem 0; }
ul { padding-left: 1.3rem; }
a { color: var(--note); }
code, pre, .stack { font: 13px/1.5 ui-monospace, monospace; }
summary { cursor: pointer; }
.faint, figcaption, footer { color: var(--faint); font-size: .87rem; }
footer { margin-top: 2rem; }
.error, .failed { --tone: var(--error); }
.warning { --tone: var(--warning); }
.note { --tone: var(--note); }
.passed { --tone: var(--good); }
.tone { color: var(--tone); font-weight: 600; }

.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; overflow-wrap: normal; }
th, td { padding: .3rem .8rem .3rem 0; border-bottom: 1px solid var(--line); text-align: left; }
th { color: var(--faint); font-size: .87rem; font-weight: 400; }
td { vertical-align: top; }
td.place { overflow-wrap: anywhere; min-width: 12ch; }
@media (max-width: 40rem) { .wide { display: none; } }

.card {
  margin: .6rem 0; padding: .6rem .9rem; background: var(--card); border-radius: 6px;
  border: 1px solid var(--line); border-left: 4px solid var(--tone, var(--line));
}
.card:target { outline: 2px solid var(--note); }
.card > summary .faint { display: block; margin-left: 1rem; }
pre { margin: .5rem 0; overflow-x: auto; }
.source { margin: .5rem 0; border: 1px solid var(--line); border-radius: 4px; }
.source p { margin: 0; padding: .2rem .6rem; border-bottom: 1px solid var(--line); }
.source pre { margin: 0; }
.source code { display: block; width: max-content; min-width: 100%; }
.source span, .source mark { display: block; padding-right: .6rem; color: inherit; }
.source mark { background: var(--mark); }
.source [data-line]::before {
  content: attr(data-line); display: inline-block; min-width: 5ch; margin-right: 2ch;
  color: var(--faint); text-align: right;
}
.stack { margin: .5rem 0; padding-left: 4ch; }
.stack li::marker, .stack span, .stack .framework { color: var(--faint); }
.stack .own { font-weight: 600; }

figure { margin: .5rem 8px; }
.usage div { display: flex; height: 2rem; border: 1px solid var(--line); }
.usage div span { border-right: 1px solid var(--card); }
.usage td span { display: inline-block; width: .8em; height: .8em; border: 1px solid var(--line); }
[data-kind=tensors] { background: var(--inside); }
[data-kind=allocations] { background: var(--good); }
[data-kind=cached] { background: var(--warning); }
[data-kind=elsewhere] { background: var(--faint); }
figure > svg { display: block; margin-bottom: .4rem; }
svg { overflow: visible; }
svg text { fill: var(--ink); font-size: 12px; }
svg .size { fill: var(--faint); text-anchor: middle; }
svg line { stroke: var(--faint); }
svg .live { fill: var(--live); stroke: var(--faint); }
svg .freed { fill: var(--line); fill-opacity: .4; stroke: var(--faint); stroke-dasharray: 5 3; }
svg .vacant { fill: none; stroke: var(--line); }
svg .inside { fill: var(--inside); }
svg .outside { fill: url(#hatch); stroke: var(--error); }
svg path.outside, #hatch rect { fill: var(--error); }
#hatch line { stroke: var(--card); stroke-width: 3; }
.definitions { position: absolute; }
)css";

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_WRITERS_PAGE_STYLE_H_
