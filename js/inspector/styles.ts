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
  font-size: 0.8125rem;
  line-height: ${LINE};
  text-align: start;
}
:host([hidden]), [hidden], .details:empty, .empty:empty { display: none }
* { box-sizing: border-box }
:focus-visible { outline: 2px solid var(--busy); outline-offset: -2px }
header, p, .details, [role=row] { margin: 0; padding-inline: 0.75em }
header { display: flex; white-space: nowrap; align-items: center; gap: 0 0.75em; padding-block: 0.3em; background: var(--faint) }
.role::before { content: '○ ' / '' }
.role.leads { color: var(--good) }
.role.leads::before { content: '● ' / '' }
.counts { flex: 1; line-height: 1.3; white-space: normal; color: var(--muted); font-variant-numeric: tabular-nums }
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
.entry:hover { background: var(--faint) }
.kind { font-weight: 600 }
.size, .verb, .note { color: var(--muted) }
.state { min-width: 4.4em; color: var(--waiting) }
.in-flight .state { color: var(--busy) }
.failed .state, .failed .note { color: var(--bad) }
.text, .note { overflow: hidden; text-overflow: ellipsis; unicode-bidi: isolate }
.entry .text, .details { font-family: ui-monospace, Menlo, Consolas, 'Liberation Mono', monospace }
.note { grid-column: 1 / -1 }
.failed { grid-template-columns: auto auto minmax(0, 1fr) auto }
.failed .text { grid-column: 3 / -1 }
.failed .note { grid-column: 1 / 4; max-height: 2.8em; line-height: 1.4; white-space: normal }
.actions { display: flex; align-items: start; gap: 0.4em }
.details {
  flex: none;
  max-height: 9em;
  padding-block: 0.5em;
  overflow: auto;
  border-top: 1px solid var(--rule);
  background: var(--faint);
  font-size: inherit;
  line-height: 1.4;
  white-space: pre-wrap;
  overflow-wrap: anywhere;
}
`
