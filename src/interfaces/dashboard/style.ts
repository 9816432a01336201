export const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><rect width="24" height="24" rx="6" fill="#4f56d9"/><path d="M12 7l-5 5 5 5M18 7l-5 5 5 5" fill="none" stroke="#fff" stroke-width="2" stroke-linecap="round" stroke-linejoin="round"/></svg>`;

export const STYLE = `
:root { color-scheme: light dark; --page: #f5f6fa; --card: #fff; --ink: #1a1d29; --soft: #585f73; --line: #e1e4ed; --edge: #868ca0;
  --accent: #444bcc; --tint: #eef0f7; --good: #14633a; --good-bg: #e1f5e9; --warn: #7a4a00; --warn-bg: #fdf0d5; --bad: #a3202a; --bad-bg: #fde6e7 }
@media screen and (prefers-color-scheme: dark) {
  :root { --page: #0f1118; --card: #181b25; --ink: #e7e9f2; --soft: #a2a8bc; --line: #2a2e3d; --edge: #6b7188;
    --accent: #a3a9ff; --tint: #232735; --good: #86dfab; --good-bg: #15301f; --warn: #f2c879; --warn-bg: #352a12; --bad: #ffa3a8; --bad-bg: #3d1a1e }
}
* { box-sizing: border-box }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
a { color: var(--accent); text-underline-offset: 2px }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px }
main:focus-visible { outline: none }
h1 { margin: 0; font-size: 1.6rem; letter-spacing: -.02em }
h2 { margin: 0 0 .5rem; font-size: 1rem }
p, ul { margin: .4rem 0 }
dl, dd { margin: 0 }
code, pre { font: .85rem/1.6 ui-monospace, monospace }
pre { margin: 0; padding: .75rem 1rem; border-radius: 8px; background: var(--tint); white-space: pre-wrap }
time { white-space: nowrap; font-variant-numeric: tabular-nums }
header { display: flex; flex-wrap: wrap; gap: .5rem 1.5rem; align-items: center; padding: .65rem max(1rem, 50% - 37rem); background: var(--card); border-bottom: 1px solid var(--line) }
header nav { display: flex; flex-wrap: wrap; gap: .2rem }
header nav a { padding: .35rem .7rem; border-radius: 7px; color: var(--soft); text-decoration: none; font-weight: 500 }
header nav a:hover, header nav [aria-current=page] { background: var(--tint); color: var(--accent) }
.brand { display: flex; gap: .5rem; align-items: center; font-weight: 700 }
.find { margin-left: auto; flex-wrap: nowrap }
.skip { position: absolute; top: -4rem; padding: .5rem 1rem; background: var(--card) }
.skip:focus { top: .4rem }
main { display: grid; grid-template-columns: minmax(0, 1fr); gap: 1rem; max-width: 76rem; margin: auto; padding: 1.5rem 1rem 3rem }
.heading { display: flex; flex-wrap: wrap; gap: .75rem 2rem; justify-content: space-between; align-items: end }
.card { min-width: 0; padding: 1rem 1.25rem; border: 1px solid var(--line); border-radius: 12px; background: var(--card) }
.pair { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)) }
.figures { display: grid; gap: 1rem; grid-template-columns: repeat(4, 1fr) }
.figures dt, .fields dt, .note, summary { color: var(--soft); font-size: .875rem }
.figure { font-size: 1.75rem; font-weight: 650; letter-spacing: -.02em }
.fields { display: grid; grid-template-columns: fit-content(45%) 1fr; gap: .3rem 1.25rem; align-items: baseline }
.text { white-space: pre-wrap }
.badge { display: inline-block; margin: 1px 0; padding: .05rem .55rem; border-radius: 1rem; background: var(--tint); color: var(--ink); font-size: .8rem; font-weight: 500; letter-spacing: 0; vertical-align: middle }
.badge.warn { white-space: nowrap }
.banner { margin: 0; padding: .7rem 1.25rem; border-radius: 10px }
.good { background: var(--good-bg); color: var(--good) }
.warn { background: var(--warn-bg); color: var(--warn) }
.bad { background: var(--bad-bg); color: var(--bad) }
.empty { padding: 2.5rem 1.25rem; border: 1px dashed var(--edge); border-radius: 12px; color: var(--soft); text-align: center }
.empty strong { color: var(--ink); font-size: 1.05rem }
.share { white-space: nowrap; font-variant-numeric: tabular-nums }
.share svg { width: 40px; height: 6px; margin-right: .45rem; border-radius: 3px; fill: var(--line); vertical-align: middle }
.fill { fill: var(--accent) }
table { width: 100%; border-collapse: collapse; font-size: .9rem }
th { color: var(--soft); font-size: .8rem; font-weight: 500; text-align: left; white-space: nowrap }
th, td { padding: .55rem 1rem .55rem 0; vertical-align: baseline }
td { border-top: 1px solid var(--line) }
td + td > div { width: max-content; max-width: 13rem }
td[data-label^=Why] > div { max-width: 24rem; width: auto }
td:first-child a:not(:hover, .value) { text-decoration: none }
.row { display: flex; flex-wrap: wrap; gap: .6rem; align-items: end }
label, legend { display: grid; gap: .15rem; padding: 0; color: var(--soft); font-size: .8rem }
.filters label { flex: 1 1 9.2rem; width: 9.2rem }
input, select, button { min-width: 0; height: 2.25rem; padding: 0 .6rem; border: 1px solid var(--edge); border-radius: 7px; background: var(--card); color: var(--ink); font: .9rem system-ui, sans-serif }
::placeholder { color: var(--soft) }
button { padding: 0 1.1rem; border: 0; background: var(--accent); color: var(--card); font-weight: 600; cursor: pointer }
.verdict { margin-top: .8rem; padding-top: .8rem; border-top: 1px solid var(--line) }
.verdict > label { flex: 1 1 11rem }
fieldset { display: flex; gap: 1rem; margin: 0 .6rem 0 0; padding: 0; border: 0 }
fieldset label { display: flex; gap: .35rem; align-items: center; color: var(--ink); font-size: .9rem }
[type=radio], [type=checkbox] { width: 1.1rem; margin: 0; accent-color: var(--accent) }
summary { cursor: pointer }
.pager { display: flex; gap: 1.5rem; justify-content: end }
.chart { display: block; width: 100% }
.chart text { fill: var(--soft); font-size: 11px }
.chart line { stroke: var(--line) }
.chart .ideal { stroke: var(--edge); stroke-dasharray: 4 4 }
.chart .line { fill: none; stroke: var(--accent); stroke-width: 2 }
.chart circle { fill: var(--accent); stroke: var(--card) }
.adverse { --accent: var(--bad) }
.ring { display: block; width: 100%; max-width: 34rem; margin: auto }
.ring text { fill: var(--soft); font-size: 12px }
.ring .name { fill: var(--ink); font-size: 13px }
.ring [aria-current=page] .name { font-weight: 700 }
.ring circle { fill: var(--accent); stroke: var(--accent); stroke-width: 2 }
.ring .stopped circle { fill: var(--card) }
.ring .tie { fill: none; stroke: var(--accent); stroke-width: 1.5 }
.ring .tie:not(.adverse) { stroke-dasharray: 4 3 }
.key { display: inline-block; width: 1rem; height: 3px; margin-left: .4rem; background: var(--accent); vertical-align: middle }
.bars { display: grid; grid-template-columns: fit-content(42%) minmax(0, 1fr) fit-content(30%); gap: .3rem .9rem; align-items: center; margin-top: .5rem; font-size: .9rem }
.bars svg { display: block; width: 100%; height: 20px }
.bars rect { fill: var(--accent); opacity: .75 }
.bars .ideal { stroke: var(--soft); stroke-dasharray: 3 2 }
.bars .interval { stroke: var(--ink); stroke-width: 2 }
.shapes .bars { grid-template-columns: minmax(0, 1fr) minmax(0, 1fr) 7.3em; column-gap: .5rem; font-variant-numeric: tabular-nums }
.shapes .card { break-inside: avoid }
.bars p, td p { margin: .1rem 0 }
.stack { display: grid; grid-template-columns: minmax(0, 1fr); gap: 1rem }
.facts { color: var(--soft); font-size: .85rem; font-weight: 400 }
.fact { display: inline-block; margin-right: .6rem; color: var(--ink) }
.fact span { color: var(--soft) }
a.fact { color: var(--accent) }
.answer { padding-left: .8rem; border-left: 3px solid var(--line) }
.filters .wide { flex: 1 1 100%; order: -1 }
.filters:has(.wide) { width: 100% }
.adding { margin-bottom: .8rem }
.adding > label:first-child { flex: 1 1 20rem }
button.quiet { height: 1.8rem; padding: 0 .8rem; border: 1px solid var(--edge); background: none; color: var(--accent) }
.receipt { gap: 1rem; align-items: center; padding: .15rem 0 }
td[data-label^=How] > div { width: auto; max-width: 30rem }
.unseen { position: absolute; width: 1px; height: 1px; padding: 0; overflow: hidden; clip-path: inset(50%) }
.taking { margin-top: .6rem; align-items: center }
.deciding { display: grid; gap: .6rem; margin-top: .8rem; padding-top: .8rem; border-top: 1px solid var(--line) }
.deciding fieldset { flex-direction: column; gap: 0; min-width: 0 }
.deciding input { flex: none; height: 1.6rem }
textarea { width: 100%; padding: .4rem .6rem; border: 1px solid var(--edge); border-radius: 7px; background: var(--card); color: var(--ink); font: .9rem system-ui, sans-serif; resize: vertical }
button.accept { background: var(--good) }
button.adverse { background: var(--bad) }
article .banner { margin: .6rem 0 }
.letter { max-width: 46rem; padding: 2rem }
.letter h2 { font-size: 1.3rem }
td + td > div:has(> a.fact) { width: auto; overflow-wrap: normal }
.filters label:has(> [name=sort]) { max-width: 18rem }
.filters .more { flex: 1 1 100%; order: 1 }
.card:has(> .export) { position: relative }
.export { position: absolute; top: 1rem; right: 1.25rem; font-size: .9rem }
.card:has(> .export) h2 { padding-right: 8rem }
.cases th a { color: inherit }
.badge.decision { white-space: nowrap; font-weight: 650 }
[aria-sort=ascending]::after { content: " ▲" / "" }
[aria-sort=descending]::after { content: " ▼" / "" }
@media (min-width: 60.01rem) {
  .cases { overflow-x: auto }
  .cases th { white-space: normal; overflow-wrap: normal }
  .cases td:first-child { min-width: 7rem }
  .cases td + td > div { max-width: 11rem }
  .cases .number { text-align: right; font-variant-numeric: tabular-nums }
  .cases .number > div { margin-left: auto }
}
@media print {
  .export { display: none }
  main:has(.letter) > :not(.letter) { display: none }
  .card.letter { border: 0; font-size: 12pt }
  :root { --page: #fff }
  body { font-size: 11px }
  header, form:not(.stack), .pager, .receipts, details { display: none }
  main { display: block; padding: 0 }
  main > *, .stack > * { margin-bottom: .5rem }
  .pair { grid-template-columns: 1fr 1fr }
  .card { padding: .5rem .8rem }
  .figure { font-size: 1.2rem }
  table, pre, .bars, .note, .facts, .fields dt, .badge { font-size: 10.5px }
  tr, .bars, .figures { break-inside: avoid }
  h2 { break-after: avoid }
  a { color: inherit; text-decoration: none }
}
@media screen and (max-width: 60rem) {
  .figures { grid-template-columns: 1fr 1fr; gap: .6rem }
  .figure { font-size: 1.4rem }
  .card { padding: .85rem }
  .find { margin: 0 }
  .bars { grid-template-columns: minmax(0, 3fr) minmax(0, 2fr) fit-content(5.5rem) }
  .chart text { font-size: 14px }
  thead { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%) }
  tbody tr { display: block; padding: .6rem 0; border-top: 1px solid var(--line) }
  td { display: grid; grid-template-columns: 6.5rem minmax(0, 1fr); padding: .1rem 0; border: 0 }
  .cases thead { display: none }
  td:first-child { display: block; font-weight: 500 }
  td:has(> div:empty) { display: none }
  td + td::before { content: attr(data-label); color: var(--soft) }
  td + td > div { width: auto; max-width: none }
  .badge.warn { white-space: normal }
}
`;
