// One tab of the todo app.
import 'wasm-outbox/inspector'
import { completeAll, lists, logOut, outbox, todos } from './data.js'
import { find, keyedList, plural } from './dom.js'
import { changeSettings, settings, watchSetting } from './settings.js'
import { listView, newPosition, notify, onAdd, track } from './views.js'

// A list's id changes when the server assigns it, and its position does not.
const showLists = keyedList(find('.lists'), ({ list }) => list.position, listView)
const userButtons = [...document.querySelectorAll<HTMLButtonElement>('.users button')]
let isDrawDue = false

function sorted<Row extends { position: number }>(rows: Row[]): Row[] {
  return rows.sort((a, b) => a.position - b.position)
}

function drawSoon(): void {
  if (isDrawDue) return
  isDrawDue = true
  requestAnimationFrame(() => {
    isDrawDue = false
    const byList = Map.groupBy(sorted([...todos.values()]), (todo) => todo.listId)
    showLists(sorted([...lists.values()]).map((list) => ({ list, todos: byList.get(list.id) ?? [] })))
  })
}

function showUser(): void {
  const { user } = settings()
  for (const button of userButtons) button.ariaPressed = `${button.value === user}`
  for (const part of [find('main'), find('.log-out')]) part.hidden = !user
  find('.signed-out').hidden = !!user
  notify('')
}

for (const button of userButtons) button.addEventListener('click', () => changeSettings({ user: button.value }))
find('.log-out').addEventListener('click', () =>
  logOut().then(
    (dropped) => notify(dropped ? `Logging out dropped ${plural(dropped, 'unsent write')}.` : ''),
    (error: Error) => notify(error.message),
  ),
)
onAdd(find('.new-list'), (name) => track(lists.insert({ id: outbox.tempId(), name, position: newPosition() })))

lists.subscribeChanges(drawSoon, { includeInitialState: true })
todos.subscribeChanges(drawSoon, { includeInitialState: true })
watchSetting('user', showUser)
showUser()

Object.assign(find('outbox-inspector'), { outbox })
outbox.subscribe(({ leader }) => frameElement?.toggleAttribute('data-leads', leader))
outbox.ready.catch((error: Error) => notify(error.message))

// For trying things in the console.
Object.assign(window, { sample: { outbox, lists, todos, completeAll } })
