// The tests that fail today on a wrapped collection, by title, with what they see. They are expected to fail, so
// mending a fault turns the suite red until its line is deleted. ROWS_STRICT=1 shows their failures in full.
export const KNOWN_FAULTS = {
  'a late reply does not bring back a row whose delete was pushed': 'the row is back',
  'a refetch does not double a temp-id insert whose reply is slow': 'two rows',
  'a refetch does not double a temp-id insert whose reply is lost': 'two rows',
  'an older list does not hide an insert when the clock steps back': 'the insert is hidden',

  'the latest three lose a row that was deleted while the app was closed': 'the old three',
  'the latest three lose a row that was moved while the app was closed': 'the old three',
  'a list that is read once after one of its rows is whole': 'only that row',
  'a stored list with a limit shows while the server hangs': 'it stays loading',
  'a 403 to the first fetch reaches the error boundary': 'ready and empty',
  'a 403 to a subset reaches the error boundary': 'ready and empty',

  "the server's own value outlasts a reply that the stream was ahead of": "the client's value wins",
  'a temp-id insert that the stream numbers is one row': 'two rows',
  'a subset is asked for again after must-refetch': 'no rows',
  "an action's temp row gives way to the real one after a compaction and a reload": 'two rows',

  "one tab's slow refetch takes no tab back to an older value": 'every tab goes back',
  'two tabs on two query keys of one collection keep their own rows': 'both show the last to fetch',

  'a hydrated row goes when the server does not list it': 'it stays',
  "a row of a DbClient's initialData goes when the server does not list it": 'it stays',
  'a hydrated row goes when its delete is delivered': 'it stays',
  'an unsent delete hides a hydrated row after a reload': 'the row shows',
  'a localStorage collection shows its rows': 'no rows',
  'one descriptor serves two DbClients': 'the second throws',

  'same as unwrapped: limits': 'a stored row that the server removed stays',
  'same as unwrapped: offsets': 'a stored row that the server removed stays',
  'same as unwrapped: infinite, by cursor': 'a stored row that the server removed stays',
  'same as unwrapped: infinite, by offset': 'a stored row that the server removed stays',
  'same as unwrapped: suspense': 'a refused subset is ready and empty',
  'same as unwrapped: Electric on demand': 'no rows after the shape expires',
  'same as unwrapped: hydration': 'a hydrated row shows in spite of its unsent delete',
}
