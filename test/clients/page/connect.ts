import { create, createFileRegistry, type Message } from '@bufbuild/protobuf'
import type { GenMessage, GenService } from '@bufbuild/protobuf/codegenv2'
import { FieldDescriptorProto_Type, FileDescriptorProtoSchema } from '@bufbuild/protobuf/wkt'
import { createClient } from '@connectrpc/connect'
import { createConnectTransport } from '@connectrpc/connect-web'
import { type Handlers, type Insert, origin, type Todo } from './shared.js'

// What protoc would generate for a service whose three methods take and give a Todo.
type Schema = GenMessage<Message<'Todo'> & Todo>
type Method = { methodKind: 'unary'; input: Schema; output: Schema }

const field = (name: string, at: number) => ({
  name,
  jsonName: name,
  number: at + 1,
  type: FieldDescriptorProto_Type.STRING,
})
const method = (name: string) => ({ name, inputType: '.Todo', outputType: '.Todo' })
const file = create(FileDescriptorProtoSchema, {
  name: 'todo.proto',
  syntax: 'proto3',
  messageType: [{ name: 'Todo', field: ['id', 'text'].map(field) }],
  service: [{ name: 'TodoService', method: ['Add', 'Edit', 'Remove'].map(method) }],
})
const registry = createFileRegistry(file, () => undefined)
const TodoService = registry.getService('TodoService') as GenService<Record<'add' | 'edit' | 'remove', Method>>

const baseUrl = `${origin}/api/connect`

const api = (fetch: typeof globalThis.fetch) => createClient(TodoService, createConnectTransport({ baseUrl, fetch }))

export const handlers: Handlers = {
  onInsert: ({ row, fetch }) => api(fetch).add(row),
  onUpdate: ({ key, changes, fetch }) => api(fetch).edit({ id: key, ...changes }),
  onDelete: ({ key, fetch }) => api(fetch).remove({ id: key }),
}

export const throwing: Insert = ({ row, fetch, timeout }) => api(fetch).add(row, { timeoutMs: timeout })

export const returning: Insert = ({ row, fetch, timeout }) =>
  api(fetch)
    .add(row, { timeoutMs: timeout })
    .catch((error: Error) => error)
