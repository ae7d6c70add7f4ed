import { outbox, todos } from './todos.js'

const form = document.querySelector('form')
const say = (text) => document.querySelector('output').replaceChildren(text)
const report = (promise, text) =>
  promise.then(
    () => say(text),
    (error) => say(error.message),
  )

function draw() {
  const texts = todos.toArray.map((todo) => todo.text + (todo.$hasPendingWrites ? ' (unsent)' : '')).sort()
  const items = texts.map((textContent) => Object.assign(document.createElement('li'), { textContent }))
  document.querySelector('ul').replaceChildren(...items)
}

todos.subscribeChanges(draw)
report(outbox.ready, 'ready')
form.onsubmit = (event) => {
  event.preventDefault()
  report(outbox.saved(todos.insert({ id: crypto.randomUUID(), text: form.text.value, done: false })), 'saved')
}
