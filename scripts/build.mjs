// Bundles the shim. The release to match with the wasm is the first argument.
import { readFileSync, writeFileSync } from 'node:fs'
import { basename } from 'node:path'
import { build } from 'esbuild'
import { minify } from 'terser'

// Go's glue sets and reads globals. Inside this function they are an instance's own.
const wasmExec = {
  name: 'wasm_exec',
  setup(bundler) {
    bundler.onResolve({ filter: /^wasm_exec$/ }, ({ path }) => ({ path, namespace: 'go' }))
    bundler.onLoad({ filter: /./, namespace: 'go' }, () => ({
      contents: `/*! wasm_exec.js, Copyright 2018 The Go Authors, BSD licence: https://go.dev/LICENSE */
      export default function install(globalThis) {
        const fs = { writeSync: (fd, bytes) => globalThis.fs.writeSync(fd, bytes) }
        ${readFileSync('wasm_exec.js', 'utf8')}
      }`,
    }))
  },
}

const common = {
  bundle: true,
  format: 'esm',
  target: 'es2022',
  packages: 'external',
  outdir: 'dist',
  logLevel: 'warning',
}

await build({ ...common, entryPoints: ['js/glue.ts'], plugins: [wasmExec], minify: true })
await build({
  ...common,
  entryPoints: { inspector: 'js/inspector/index.ts', sqlite: 'js/sqlite/index.ts', 'sqlite-main': 'js/sqlite/main.ts' },
})

// Members of the shim's own classes, whose names neither Go, TanStack nor the app sees.
const INTERNAL =
  `addAction addCollection announceAll ask asked attach attachment bytes cached canRefetch closed command copier crashed
  delayed engine fetched fly foundBlob fresh full handOff hidden inTurn isWanted land list loader params partial preview
  previewing put query quietly release report restart route running screen serveFrom show stage statusChanged stop storedRow
  submit targets updating wiped words written`.split(/\s+/)

const { outputFiles } = await build({
  ...common,
  entryPoints: ['js/index.ts'],
  external: ['./glue.js'],
  define: { RELEASE: JSON.stringify(process.argv[2]) },
  mangleProps: new RegExp(`^(${INTERNAL.join('|')})$`),
  minify: true,
  sourcemap: 'external',
  write: false,
})
const [map, code] = outputFiles
const smallest = await minify(code.text, {
  module: true,
  ecma: 2022,
  compress: { passes: 3, keep_fargs: false, unsafe_arrows: true, hoist_funs: true },
  sourceMap: { content: map.text, includeSources: true, url: basename(map.path) },
})
writeFileSync(code.path, smallest.code)
writeFileSync(map.path, smallest.map)
