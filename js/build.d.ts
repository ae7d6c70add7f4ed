// Both come from the build; see scripts/build.mjs.
declare module 'wasm_exec' {
  /** Runs Go's wasm_exec.js with scope as its global object. */
  export default function install(scope: object): void
}

declare const RELEASE: string
