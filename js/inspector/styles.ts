/** The height of one line of the list, in em. */
export const LINE = 1.875

// Each colour is mixed from the page's text colour, so it suits a light or a dark page however that is themed.
export const STYLES: string = `
:host {
  --faint: color-mix(in srgb, currentColor 5%, transparent);
  --rule: color-mix(in srgb, currentColor 16%, transparent);
  --muted: color-mix(in srgb, currentColor 72%, transparent);
  --good: color-mix(in oklab, currentColor 35%, #0a5);
  --busy: color-mix(in oklab, currentColor 35%, #27f);
  --waiting: color-mix(in oklab, currentColor 40%, #e80);
  --bad: color-mix(in oklab, currentColor 30%, #f23);
  display: flex;
  flex-direction: column;
  box-sizing: border-box;
  min-width: 0;
  max-height: 24em;
  overflow: hidden;
  border: 1px solid var(--rule);
  border-radius: 8px;
  font-size: max(0.8125em, 12px);
  line-height: ${LINE};
  text-align: start;
}
:host([hidden]), [hidden], .empty:empty { display: none !important }
* { box-sizing: border-box }
:focus-visible { outline: 2px solid var(--busy); outline-offset: -2px }
header, p, [role=row] { margin: 0; padding-inline: 0.75em }
header { display: flex; flex-wrap: wrap; white-space: nowrap; align-items: center; gap: 0 0.75em; padding-block: 0.3em; background: var(--faint) }
.role::before { content: '○ ' / '' }
.role.leads { color: var(--good) }
.role.leads::before { content: '● ' / '' }
.counts { flex: 1 1 4.5em; line-height: 1.3; white-space: normal; color: var(--muted); font-variant-numeric: tabular-nums }
button {
  padding: 0 0.7em;
  border: 1px solid var(--rule);
  border-radius: 5px;
  background: var(--faint);
  color: inherit;
  font: inherit;
  line-height: 1.7;
  cursor: pointer;
}
button:hover { background: var(--rule) }
.blocked, .problem { line-height: 1.4 }
:is(.blocked, .problem):not(:empty) { padding-block: 0.25em }
.blocked { color: var(--waiting); background: #e802 }
.problem { color: var(--bad); background: #f232 }
.empty { padding-block: 1em; color: var(--muted); text-align: center }
.list { flex: 1 1 auto; min-height: 0; overflow: hidden auto; overflow-anchor: none; scrollbar-width: thin }
.sheet { position: relative }
[role=row] {
  position: absolute;
  inset-inline: 0;
  display: grid;
  grid-template: ${LINE}em / auto auto minmax(0, 1fr);
  column-gap: 0.6em;
  overflow: hidden;
  white-space: nowrap;
}
.heading { grid-template-columns: auto minmax(0, 1fr) auto; box-shadow: inset 0 1px var(--rule) }
.entry { cursor: pointer }
.entry:hover, [aria-expanded=true], .opened { background: var(--faint) }
.kind { font-weight: 600 }
.size, .verb, .note { color: var(--muted) }
.state { min-width: 4.4em; color: var(--waiting) }
.in-flight .state { color: var(--busy) }
.failed .state, .failed .note { color: var(--bad) }
.text, .note { overflow: hidden; text-overflow: ellipsis; unicode-bidi: isolate }
.entry .text, pre { font-family: ui-monospace, Menlo, Consolas, 'Liberation Mono', monospace }
.note { grid-column: 1 / -1 }
.failed { grid-template-columns: auto auto minmax(0, 1fr) auto }
.failed .text { grid-column: 3 / -1 }
.answer { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; max-height: 2.8em; line-height: 1.4; white-space: normal }
.failed .note { grid-column: 1 / 4 }
.actions { display: flex; align-items: start; gap: 0.4em }
.opened { display: block }
.details { display: flex; flex-direction: column; gap: 0.4em; height: 100%; padding-block: 0.2em 0.5em }
.question { display: flex; flex-wrap: wrap; gap: 0.4em; white-space: normal }
.question span { flex-basis: 100% }
pre {
  flex: 1;
  margin: 0;
  overflow: auto;
  font-size: inherit;
  line-height: 1.4;
  white-space: pre-wrap;
  overflow-wrap: anywhere;
  scrollbar-width: thin;
}
`
