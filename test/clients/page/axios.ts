import axios from 'axios'
import { type Handlers, type Insert, keyed, type Todo, todosUrl } from './shared.js'

export const handlers: Handlers = {
  onInsert: ({ row, id }) => axios.post('/api/todos', row, { headers: keyed(id) }),
  onUpdate: ({ key, changes, id }) => axios.patch(`/api/todos/${key}`, changes, { headers: keyed(id) }),
  onDelete: ({ key, id }) => axios.delete(`/api/todos/${key}`, { headers: keyed(id) }),
}

export const returning: Insert = ({ row, timeout }) =>
  axios.post<Todo>(todosUrl, row, { timeout, validateStatus: () => true })

export const throwing: Insert = ({ row, timeout }) => axios.post<Todo>(todosUrl, row, { timeout })
