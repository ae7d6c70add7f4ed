import type { StandardSchemaV1 } from '@standard-schema/spec'
import type {
  Collection,
  CollectionConfig,
  MutationFn,
  Strategy,
  Transaction,
  UtilsRecord,
  WritableDeep,
} from '@tanstack/db'
import type { OutboxErrorCode } from './errors.js'

export type Key = string | number
export type Op = 'insert' | 'update' | 'delete'
export type Row = Record<string, unknown>
type Awaitable<T> = T | PromiseLike<T>

/** Whether the device is online, for apps that know better than the browser. */
export interface Connectivity {
  isOnline(): boolean
  subscribe(listener: () => void): () => void
}

/** A store in another process, as `sqliteStore` returns it. */
export interface RemoteStore {
  call(message: object): Promise<unknown>
}

export type WasmSource = string | URL | BufferSource | Response | (WebAssembly.Module & object)

/** The part of an Entry that `migrate` sees and returns. */
export interface MigratingEntry {
  collection?: string
  action?: string
  op?: Op
  key?: Key
  // biome-ignore-start lint/suspicious/noExplicitAny: an earlier version's shapes have no types today
  row?: any
  changes?: any
  payload?: any
  // biome-ignore-end lint/suspicious/noExplicitAny: as above
}

export type Classification = 'unreachable' | 'unauthorized' | 'refused' | 'delivered'

/** How the instances of one of the app's classes are stored. */
// biome-ignore lint/suspicious/noExplicitAny: each entry of `types` has its own
export interface ValueType<TInstance = any, TData = any> {
  is(value: unknown): boolean
  /** Returns data that can be stored. */
  encode(instance: TInstance): TData
  decode(data: TData): TInstance
}

/** The options that a page and its service worker have in common. */
export interface SendingOptions {
  /** Names the store, the lock and the channel. */
  name: string
  /** The app's data version, a whole number. Default 1. */
  version?: number
  /** Returns an older Entry with its `row`, `changes` or `payload` in today's shape, or `null` to drop it. */
  migrate?: (entry: MigratingEntry, fromVersion: number) => MigratingEntry | null
  /** Handlers by collection id, for writes whose collection is not open. In an id, `*` stands for any text. */
  // biome-ignore lint/suspicious/noExplicitAny: each collection has its own rows and keys
  collections?: Record<string, StandaloneHandlers<any, any>>
  /** Requests in the air at once. Default 16. */
  concurrency?: number
  /** How many thrown errors an Entry takes before it is `failed`. Default 1. */
  maxAttempts?: number
  /** Says what a handler's failure means. Return nothing for the built-in rules. */
  // biome-ignore lint/suspicious/noExplicitAny: as in a catch clause, the app knows what its client throws
  classify?: (error: any) => Classification | undefined
  /** Added to each request of `request` and `flight.fetch`. If the function throws, the write stays pending. */
  headers?: HeadersInit | ((request: { url: URL; user: string | null }) => Awaitable<HeadersInit | undefined>)
  /** For `request` and `flight.fetch`, as in `fetch`. */
  credentials?: RequestCredentials
  /** Renews the session. It runs once for all the requests that met a 401, and then they go again. */
  onUnauthorized?: () => unknown
  /** Gets the very object that failed a write, in the tab that ran its handler. Default: logs it, unless a server said it. */
  onError?: (error: unknown, entry: OutboxEntry) => void
  /** The app's classes that rows and payloads may hold, under names that are stored. Temporal's are built in. */
  types?: Record<string, ValueType>
  connectivity?: Connectivity
  /** Where the binary is. Default: beside this module. A function is called when the wasm is needed. */
  wasm?: Awaitable<WasmSource> | (() => Awaitable<WasmSource>)
}

export interface OutboxOptions extends SendingOptions {
  /** Whose writes these are, or `null` where nobody signs in. Until a promise resolves, nothing is shown or stored. */
  user: Awaitable<string | null>
  /** Default `'indexeddb'`. */
  store?: 'indexeddb' | 'memory' | RemoteStore
  /** `false` never asks the browser for persistent storage. */
  persist?: boolean
  /** `true` asks the page's service worker to send what is left. The worker must call `sendInBackground`. */
  background?: boolean
  /** `false` runs handlers at once, as plain TanStack DB does. */
  enabled?: boolean
}

export interface BackgroundOptions extends SendingOptions {
  /** Each Offline Action's `mutationFn`, by its name. */
  // biome-ignore lint/suspicious/noExplicitAny: each action has its own payload
  actions?: Record<string, OfflineActionOptions<any>['mutationFn']>
}

export type Blocked = 'offline' | 'unreachable' | 'unauthorized' | 'storage' | 'other-user'

export interface OutboxStatus {
  readonly ready: boolean
  readonly leader: boolean
  readonly blocked: Blocked | null
  readonly pending: number
  readonly inFlight: number
  readonly failed: number
  /** This tab's writes that are on screen and not yet stored. */
  readonly unsaved: number
}

/** What a handler threw, or why the Outbox gave an Entry up. */
export interface EntryError {
  /** `unreachable` and `unauthorized` are those of a write that stays pending. */
  code: OutboxErrorCode | 'unreachable' | 'unauthorized'
  name: string
  message: string
  status?: number
  body?: unknown
}

/** Why a pending Entry waits. */
export type WaitReason = Blocked | 'no-handler' | 'version' | 'order' | 'back-off' | 'queued'

/** The server's row, beside the one that the user edited. */
export interface EntryConflict<T = Row> {
  original: T
  /** `undefined` if it is gone. */
  theirs: T | undefined
  /** Those that both sides changed, to different values. A delete changes every field. */
  fields: (keyof T & string)[]
}

/** What `onConflict` is given. */
export interface Conflict<T = Row, TKey = Key> extends EntryConflict<T> {
  key: TKey
  op: 'update' | 'delete'
  /** Empty for a delete. */
  changes: Partial<T>
}

export interface OutboxEntry {
  id: string
  status: 'pending' | 'in-flight' | 'failed'
  /** Names the Entry's Lane. */
  lane: string
  /** The Entry's place in the queue: lower goes first. */
  order: number
  collection?: string
  action?: string
  op?: Op
  key?: Key
  row?: Row
  changes?: Row
  payload?: unknown
  /** The confirmed row that the user edited or deleted. */
  original?: Row
  /** Refusals so far. */
  attempts: number
  /** Requests so far, whatever their outcome. */
  tries: number
  /** The last failure, of a pending Entry too. */
  error?: EntryError
  /** What it has failed on, if its error's code is `conflict`. */
  conflict?: EntryConflict
  /** Why a pending Entry waits. */
  reason?: WaitReason
  /** The earliest time of the next try, in milliseconds since 1970. */
  nextTryAt?: number
  /** The bytes of its upload, while it is in flight. */
  progress?: { sent: number; total: number }
  /** The same for all Entries that failed as one. */
  group?: string
  /** The ids of the nearest earlier Entries that must go first. */
  waitingFor?: string[]
  /** Milliseconds since 1970. */
  createdAt: number
}

/** What to change in a failed Entry: the fields of an insert or an update, or the whole payload of an action. */
export interface Correction {
  changes?: object
  payload?: unknown
}

export interface RequestOptions extends RequestInit {
  /** Milliseconds until the request counts as unreachable. An upload's start anew whenever more of it has left. */
  timeout?: number
}

/** `fetch` for JSON APIs. Resolves with the parsed reply. */
// biome-ignore lint/suspicious/noExplicitAny: as with Response.json(), the caller knows the reply's type
export type FlightRequest = <Reply = any>(
  method: string,
  url: string | URL,
  body?: unknown,
  init?: RequestOptions,
) => Promise<Reply>

export interface Flight {
  /** The idempotency key: the same each time this Flight is flown. */
  id: string
  attempt: number
  user: string | null
  /** The collection's id. An action has none. */
  collection?: string
  signal: AbortSignal
  metadata?: unknown
  request: FlightRequest
  /** A `fetch` for another client. It adds what `request` adds, and sees the failures that the client hides. */
  fetch: typeof fetch
  /** Names the key that the server gave in place of a temp id. It counts once the handler has delivered. */
  alias(tempId: Key, key: Key): void
  /** Reports an upload's bytes for `entry.progress`. `request` and `fetch` do so by themselves. */
  progress(sent: number, total: number): void
}

/** The Flight of a collection's handler. */
export type CollectionFlight = Flight & { collection: string }

export type BatchWrite<T, TKey> = { id: string; key: TKey; metadata?: unknown } & (
  | { op: 'insert'; row: T; changes?: undefined; original?: undefined }
  | { op: 'update'; row?: undefined; changes: Partial<T>; original: T }
  | { op: 'delete'; row?: undefined; changes?: undefined; original: T }
)

// biome-ignore lint/suspicious/noConfusingVoidType: a handler may have no return statement
type Returns<T> = Awaitable<T | undefined | void>

/** An object that has said how its request ended. A promise, a function, an observable and wretch's open chain have not. */
type Finished = object & { then?: Data; call?: Data; subscribe?: Data; fetchError?: Data }

/** Anything but a function. */
type Data = string | number | bigint | boolean | null | undefined | (object & { apply?: undefined })

/** A client's result, or a body around the row. Its `status` and `error` are not those of a row. */
type Envelope = Error | { data: unknown } | { error: unknown } | { status: number } | { response: Response }

/** The row, or a reply that may hold it or a failure. A flag or a status number could hide one. */
type WriteReply<T> = T | (Finished & (Envelope | Partial<T>)) | null

/** A delete or an action has no row to return, and its server may answer with any data. */
type AnyReply = PromiseLike<unknown> | Finished | string | number | boolean | null

export interface HandlerOptions<T extends object = Row, TKey extends Key = Key> {
  /** May return the row that the server stored. Another key in it replaces a temp id. */
  onInsert?: (write: CollectionFlight & { key: TKey; row: T }) => Returns<WriteReply<T>>
  /** May return the row that the server stored. */
  onUpdate?: (write: CollectionFlight & { key: TKey; changes: Partial<T>; original: T }) => Returns<WriteReply<T>>
  onDelete?: (write: CollectionFlight & { key: TKey; original: T }) => Returns<AnyReply>
  /** Instead of the three. Returns nothing, or one result for each write. */
  onBatch?: (
    writes: BatchWrite<T, TKey>[],
    flight: CollectionFlight,
  ) => Returns<readonly Returns<AnyReply>[] | WriteReply<T>>
  /** Default 100. */
  batchSize?: number
  /** `false` sends every write on its own. */
  fold?: boolean
  /** `true` puts the whole collection in one Lane. `false` lets inserts with temp ids go in parallel too. */
  ordered?: boolean
  /** `true` leaves a failed write on screen. An edit of its row corrects it, and sends it again. */
  keepFailed?: boolean
  /** `true` says that each insert has a new random key, so a row that a check finds under it is that insert's. */
  randomKeys?: boolean
  /** Decides on an edit whose row someone else has changed. Returns the changes to send, or `undefined` to drop it. */
  onConflict?: 'merge' | ((conflict: Conflict<T, TKey>) => Awaitable<Partial<T> | undefined>)
  /** Fetches one row, or gives `undefined` if it is gone: for `onConflict`, and where the collection is not open. */
  read?: (key: TKey, flight: CollectionFlight) => Returns<WriteReply<T>>
  /** The server's stamp. An older row never replaces a newer. */
  rowVersion?: (row: T) => number | bigint | string | Date | null | undefined
  /** Paces `utils.pacedUpdate` when the Outbox is not enabled. */
  pacing?: Strategy
}

/** How a collection's writes are sent: by `onBatch`, or by the other three. */
export type CollectionHandlers<T extends object = Row, TKey extends Key = Key> = HandlerOptions<T, TKey> & OneWayToSend

/** Handlers that need no collection. They also fit `collectionOptions`, which goes by its source's `getKey`. */
export type StandaloneHandlers<T extends object = Row, TKey extends Key = Key> = CollectionHandlers<T, TKey> & {
  getKey: (row: T) => TKey
}

export type PacedUtils<TInput, TKey> = {
  pacedUpdate: (key: TKey, change: (draft: WritableDeep<TInput>) => void) => Transaction
}

/** What a row's writes come to. `saving` is not yet stored, and `saved` waits to be sent. */
export type WriteState = 'saving' | 'saved' | 'sending' | 'failed' | 'synced'

/** Each takes a row's temp id or its key. */
export type RowUtils<TKey> = {
  stateOf: (key: TKey) => WriteState
  subscribeState: (key: TKey, listener: (state: WriteState) => void) => () => void
  /** The key that a temp id has become, for routes. */
  currentKey: (key: TKey) => TKey
  subscribeKey: (key: TKey, listener: (key: TKey) => void) => () => void
  /** The key that a row first had, for React's `key`. */
  stableKey: (key: TKey) => TKey
}

type OwnUtils<TInput, TKey> = PacedUtils<TInput, TKey> & RowUtils<TKey>

type OneWayToSend = { onBatch?: undefined } | { onInsert?: undefined; onUpdate?: undefined; onDelete?: undefined }

type OutputOf<TSchema extends StandardSchemaV1> =
  StandardSchemaV1.InferOutput<TSchema> extends object ? StandardSchemaV1.InferOutput<TSchema> : Row

type InputOf<T, TSchema> = [TSchema] extends [never]
  ? T
  : TSchema extends StandardSchemaV1
    ? StandardSchemaV1.InferInput<TSchema>
    : T

/** What `collectionOptions` returns, for `createCollection`. */
export type OutboxCollectionOptions<
  T extends object,
  TKey extends Key,
  TSchema extends StandardSchemaV1,
  TUtils extends UtilsRecord,
  TSingle extends true = never,
> = Omit<CollectionConfig<T, TKey, TSchema, TUtils & OwnUtils<InputOf<T, TSchema>, TKey>>, 'utils' | 'schema'> & {
  utils: TUtils & OwnUtils<InputOf<T, TSchema>, TKey>
} & ([TSchema] extends [never] ? { schema?: never } : { schema: TSchema }) &
  ([TSingle] extends [never] ? unknown : { singleResult: true })

export interface OfflineActionOptions<TPayload> {
  /** Stored with each Entry, so keep it the same from release to release. */
  name: string
  /** Entries with the same Lane go one at a time. Default: one Lane for the name. */
  lane?: (payload: TPayload) => string
  onMutate: (payload: TPayload) => void
  mutationFn: (payload: TPayload, flight: Flight) => Returns<AnyReply>
}

export interface Outbox {
  /** Resolves when the wasm runs and stored Entries are on screen. */
  readonly ready: Promise<void>
  readonly status: OutboxStatus
  /** The unsent and failed Entries. Read-only, and synced only while used. */
  readonly entries: Collection<OutboxEntry, string>
  /** For TanStack's `createTransaction`: enqueues its mutations in one commit. */
  // biome-ignore lint/suspicious/noExplicitAny: fits a transaction over any rows
  readonly mutationFn: MutationFn<any>
  /** Wraps collection options that have an `id` and a schema. */
  collectionOptions<
    TSchema extends StandardSchemaV1,
    TKey extends Key,
    TUtils extends UtilsRecord = Record<never, never>,
    TSingle extends true = never,
  >(
    source: CollectionConfig<OutputOf<TSchema>, TKey, TSchema, TUtils> & { schema: TSchema; singleResult?: TSingle },
    handlers: NoInfer<CollectionHandlers<OutputOf<TSchema>, TKey>>,
  ): NoInfer<OutboxCollectionOptions<OutputOf<TSchema>, TKey, TSchema, TUtils, TSingle>>
  /** Wraps collection options that have an `id`. */
  collectionOptions<
    T extends object,
    TKey extends Key,
    TUtils extends UtilsRecord = Record<never, never>,
    TSingle extends true = never,
  >(
    source: CollectionConfig<T, TKey, never, TUtils> & { schema?: never; singleResult?: TSingle },
    handlers: NoInfer<CollectionHandlers<T, TKey>>,
  ): NoInfer<OutboxCollectionOptions<T, TKey, never, TUtils, TSingle>>
  createOfflineAction<TSchema extends StandardSchemaV1>(
    options: OfflineActionOptions<StandardSchemaV1.InferOutput<TSchema>> & { schema: TSchema },
  ): (payload: StandardSchemaV1.InferInput<TSchema>) => Transaction
  createOfflineAction<TPayload = void>(
    options: OfflineActionOptions<TPayload> & { schema?: undefined },
  ): (payload: TPayload) => Transaction
  /** Resolves when the write is committed to the store. */
  // biome-ignore lint/suspicious/noExplicitAny: fits a transaction over any rows
  saved(transaction: Transaction<any>): Promise<void>
  /** A `temp_<uuid>` key, for backends that assign ids. */
  tempId(): string
  /** A temp id for integer keys: negative, safe, and far from any other value. */
  tempNumber(): number
  subscribe(listener: (status: OutboxStatus) => void): () => void
  /** Corrects a failed Entry, and retries it, in one commit. */
  retry(id: string, correction: Correction): Promise<void>
  /** Puts failed Entries back, with those that failed with them or because of them, in one commit. */
  retry(ids: string | readonly string[]): Promise<void>
  /** Takes a transaction back if none of it has left. Resolves with whether it did. */
  // biome-ignore lint/suspicious/noExplicitAny: fits a transaction over any rows
  undo(transaction: Transaction<any>): Promise<boolean>
  /** Drops failed or pending Entries, in one commit. One that the server may have needs `force`. */
  discard(ids: string | readonly string[], options?: { force?: boolean }): Promise<void>
  /** Tries now. Resolves when nothing is pending or in flight. */
  flush(): Promise<void>
  /** Switches in place. The earlier user's unsent writes stay stored for them, unless `adopt` moves the `null` user's. */
  setUser(user: string | null, options?: { adopt?: boolean }): Promise<void>
  /** Wipes this user's data in every tab, or with `keepUnsent` only the rows. Resolves with the number of writes dropped. */
  reset(options?: { keepUnsent?: boolean }): Promise<number>
  /** Stops this tab's part. Stored Entries stay. */
  close(): Promise<void>
}
