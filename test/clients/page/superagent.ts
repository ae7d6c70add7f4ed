import superagent from 'superagent'
import { type Handlers, type Insert, keyed, todosUrl } from './shared.js'

export const handlers: Handlers = {
  onInsert: ({ row, id }) => superagent.post('/api/todos').set(keyed(id)).send(row),
  onUpdate: ({ key, changes, id }) => superagent.patch(`/api/todos/${key}`).set(keyed(id)).send(changes),
  onDelete: ({ key, id }) => superagent.delete(`/api/todos/${key}`).set(keyed(id)),
}

export const returning: Insert = ({ row, timeout }) =>
  superagent
    .post(todosUrl)
    .timeout(timeout)
    .ok(() => true)
    .send(row)

export const throwing: Insert = ({ row, timeout }) => superagent.post(todosUrl).timeout(timeout).send(row)
