// One tab of the todo app.
import 'wasm-outbox/inspector'
import { createCollection } from '@tanstack/db'
import { completeAll, lists, logOut, outbox, todos } from './data.js'
import { find, ignoreRepeatedClicks, keyedList, plural } from './dom.js'
import { resetScore } from './score.js'
import { changeSettings, settings, watchSetting } from './settings.js'
import { listView, newPosition, notify, onAdd, track } from './views.js'

const showLists = keyedList(find('.lists'), ({ list }) => lists.utils.stableKey(list.id), listView)
const question = find<HTMLDialogElement>('dialog')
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
  // Nothing that one user has begun is left for the next.
  for (const form of document.forms) form.reset()
  question.close()
  notify('')
}

function leave(keepUnsent: boolean): void {
  if (!keepUnsent) resetScore()
  logOut(keepUnsent).then(
    (dropped) => notify(dropped ? `Logging out dropped ${plural(dropped, 'unsent write')}.` : ''),
    (error: Error) => notify(error.message),
  )
}

function askToLeave(): void {
  const { unsaved, pending, inFlight, failed } = outbox.status
  const unsent = unsaved + pending + inFlight + failed
  find('.unsent-count').textContent = plural(unsent, 'unsent write')
  if (unsent) question.showModal()
  // Another tab may have saved a write that this one has not heard of.
  else leave(true)
}

for (const button of userButtons) button.addEventListener('click', () => changeSettings({ user: button.value }))
find('.log-out').addEventListener('click', askToLeave)
find('.keep').addEventListener('click', () => leave(true))
find('.drop').addEventListener('click', () => leave(false))
find('.cancel').addEventListener('click', () => question.close())
ignoreRepeatedClicks()
onAdd(find('.new-list'), (name) => track(lists.insert({ id: outbox.tempId(), name, position: newPosition() })))

lists.subscribeChanges(drawSoon, { includeInitialState: true })
todos.subscribeChanges(drawSoon, { includeInitialState: true })
watchSetting('user', showUser)
showUser()

Object.assign(find('outbox-inspector'), { outbox })
outbox.subscribe(({ leader, unsaved }) => {
  frameElement?.toggleAttribute('data-leads', leader)
  frameElement?.toggleAttribute('data-saving', unsaved > 0)
})
outbox.ready.catch((error: Error) => notify(error.message))

// For trying things in the console.
Object.assign(window, { sample: { outbox, lists, todos, completeAll, createCollection } })
