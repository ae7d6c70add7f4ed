// A list and its todos, on screen.
import { completeAll, deleteList, lists, outbox, todos } from './data.js'
import { find, fromTemplate, keyedList, type View } from './dom.js'
import type { List, Todo } from './handlers.js'
import { countEdit } from './score.js'

type Shown<Row> = Row & { $hasPendingWrites: boolean }
export type ListWithTodos = { list: Shown<List>; todos: Shown<Todo>[] }

export function notify(message: string): void {
  find('.notice').textContent = message
}

/** Counts a write, and says so if it could not be saved. A refusal by the server shows in the inspector. */
export function track(transaction: Parameters<typeof outbox.saved>[0]): void {
  notify('')
  outbox.saved(transaction).then(countEdit, (error: Error) => notify(error.message))
}

/** Sorts rows by age. The fraction tells apart two that were made in one millisecond. */
export function newPosition(): number {
  return Date.now() + Math.random()
}

export function onAdd(form: HTMLElement, add: (text: string) => void): void {
  const input = find<HTMLInputElement>('input', form)
  form.addEventListener('submit', (event) => {
    event.preventDefault()
    if (input.value.trim()) add(input.value.trim())
    input.value = ''
  })
}

function showRow(row: HTMLElement, text: string, pending: boolean): void {
  const input = find<HTMLInputElement>('.text', row)
  if (input.value !== text) input.value = text
  const state = find('.state', row)
  state.textContent = pending ? 'unsent' : 'synced'
  state.classList.toggle('unsent', pending)
}

function todoView(): View<Shown<Todo>> {
  const element = fromTemplate('todo')
  const title = find<HTMLInputElement>('.text', element)
  const done = find<HTMLInputElement>('.done', element)
  let todo: Todo
  const change = (changes: Partial<Todo>): void => track(todos.update(todo.id, (row) => Object.assign(row, changes)))
  title.addEventListener('input', () => change({ title: title.value }))
  done.addEventListener('change', () => change({ done: done.checked }))
  find('.delete', element).addEventListener('click', () => track(todos.delete(todo.id)))
  return {
    element,
    show(row) {
      if (row === todo) return
      todo = row
      done.checked = row.done
      showRow(element, row.title, row.$hasPendingWrites)
    },
  }
}

export function listView(): View<ListWithTodos> {
  const element = fromTemplate('list')
  const heading = find('header', element)
  const name = find<HTMLInputElement>('.text', heading)
  const showTodos = keyedList(find('ul', element), (todo) => todo.id, todoView)
  let id: List['id']
  name.addEventListener('input', () => track(lists.update(id, (list) => Object.assign(list, { name: name.value }))))
  find('.complete', element).addEventListener('click', () => track(completeAll({ listId: id })))
  find('.delete', heading).addEventListener('click', () => track(deleteList(id)))
  onAdd(find('form', element), (title) =>
    track(todos.insert({ id: crypto.randomUUID(), listId: id, title, done: false, position: newPosition() })),
  )
  return {
    element,
    show({ list, todos }) {
      id = list.id
      find('.id', heading).textContent = typeof id === 'number' ? `#${id}` : 'temp id'
      showRow(heading, list.name, list.$hasPendingWrites)
      showTodos(todos)
    },
  }
}
