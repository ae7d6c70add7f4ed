// The kinds of run. Each has a `source` for page/sources.js, a `view(pick)` that draws a view for page/queries.js,
// and the names of its `steps`, which each seed takes in an order of its own.

const READS = ['open', 'open', 'close', 'reload']
const WRITES = ['insert', 'insert', 'update', 'deliver']
const QUERY = [...READS, ...WRITES, 'change', 'change', 'outage']
const STREAM = [...READS, ...WRITES, 'delete', 'change', 'change']

const filtered = (pick) => pick([{ list: 'home' }, { list: 'work' }, { from: 500 }, { list: 'work', from: 300 }])
const limited = (pick) => ({ list: pick([undefined, 'work']), order: pick(['asc', 'desc']), limit: pick([1, 2, 3]) })
const any = (pick) => pick([{}, filtered(pick)])
const infinite = (pick) => ({ ...limited(pick), hook: 'infinite', limit: undefined, pageSize: 2 })
// Unsent inserts go to `work`. Where one belongs among rows that were skipped is not defined.
const skipping = (pick) => ({ ...limited(pick), list: 'home', offset: pick([1, 2]) })

// A window has no unsent deletes: the reference would not have loaded the row that moves up.
export const KINDS = {
  eager: { source: 'eager', view: any, steps: [...QUERY, 'delete', 'refusal'] },
  filters: { source: 'onDemand', view: filtered, steps: [...QUERY, 'delete', 'refusal'] },
  limits: { source: 'onDemand', view: limited, steps: QUERY },
  offsets: { source: 'onDemand', view: skipping, steps: QUERY },
  'infinite, by cursor': { source: 'onDemand', view: infinite, steps: [...QUERY, 'more', 'more', 'more'] },
  'infinite, by offset': {
    source: 'onDemand',
    options: { paging: 'offset' },
    view: infinite,
    steps: [...QUERY, 'more', 'more', 'more'],
  },
  suspense: {
    source: 'onDemand',
    view: (pick) => ({ ...pick([filtered(pick), filtered(pick), { list: 'secret' }]), hook: 'suspense' }),
    steps: [...QUERY, 'delete'],
  },
  pushing: { source: 'pushing', pushes: true, view: any, steps: [...STREAM, 'disconnect'] },
  Electric: { source: 'electric', pushes: true, view: any, steps: [...STREAM, 'disconnect', 'expire'] },
  'Electric on demand': {
    source: 'electric',
    options: { syncMode: 'on-demand' },
    pushes: true,
    view: (pick) => ({ list: pick(['home', 'work']) }),
    steps: [...STREAM, 'disconnect', 'expire'],
  },
  utils: { source: 'eager', view: () => ({}), steps: [...QUERY, 'delete', ...Array(4).fill('util')] },
  hydration: { source: 'eager', hydrates: true, view: any, steps: [...QUERY, 'delete'] },
}
