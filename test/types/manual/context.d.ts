// What a code block in the manual may use without declaring it. todos.ts is the README's quick start.
type Todo = import('./todos.js').Todo
declare const outbox: typeof import('./todos.js').outbox
declare const todos: typeof import('./todos.js').todos
declare const createOutbox: typeof import('wasm-outbox').createOutbox
declare var invokeOutbox: (message: unknown) => Promise<unknown>
declare const lists: import('@tanstack/db').Collection<{ id: string; name: string }, string>
declare const items: import('@tanstack/db').Collection<{ id: string; listId: string; text: string }, string>
