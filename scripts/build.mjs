// Bundles the shim. The release to match with the wasm is the first argument.
import { existsSync, readFileSync } from 'node:fs'
import { build } from 'esbuild'

// Go's glue sets and reads globals. Inside this function they are an instance's own.
const glue = {
  name: 'go-glue',
  setup(bundler) {
    bundler.onResolve({ filter: /^go-glue$/ }, () => ({ path: './glue.js', external: true }))
  },
}

const common = { bundle: true, format: 'esm', target: 'es2022', logLevel: 'warning' }

await build({
  ...common,
  stdin: {
    contents: `export default function install(globalThis) {
      const fs = { writeSync: (fd, bytes) => globalThis.fs.writeSync(fd, bytes) }
      ${readFileSync('wasm_exec.js', 'utf8')}
    }`,
  },
  banner: { js: '/*! wasm_exec.js, Copyright 2018 The Go Authors, BSD licence: https://go.dev/LICENSE */' },
  minify: true,
  outfile: 'dist/glue.js',
})

const entries = {
  index: 'js/index.ts',
  inspector: 'js/inspector/index.ts',
  sqlite: 'js/sqlite/index.ts',
  'sqlite-main': 'js/sqlite/main.ts',
}

await build({
  ...common,
  entryPoints: Object.fromEntries(Object.entries(entries).filter(([, source]) => existsSync(source))),
  packages: 'external',
  plugins: [glue],
  define: { RELEASE: JSON.stringify(process.argv[2]) },
  outdir: 'dist',
})
