// Serves each library's page, and opens tabs on a profile that is on disk.
import { execFileSync } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { createServer } from 'node:http'
import { createSecureServer } from 'node:http2'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { chromium } from '@playwright/test'
import { build } from 'esbuild'
import { HANDLER_MS } from './page/shared.js'

const root = join(import.meta.dirname, '..')

const PEERS = ['offline-transactions', 'rxdb']
const OWN_PACKAGES = {
  '@tanstack/db': '@tanstack/db',
  'wasm-outbox': './dist/index.js',
  'wasm-outbox/react': './dist/react.js',
  'wasm-outbox/sqlite': './dist/sqlite.js',
  'wasm-outbox/worker': './dist/worker.js',
}

async function bundle(library) {
  // offline-transactions runs on the TanStack DB that it depends on, which is installed here.
  const alias = PEERS.includes(library) ? {} : OWN_PACKAGES
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: [`bench/page/${library}.js`],
    alias,
    bundle: true,
    format: 'esm',
    minify: !process.env.PROFILE,
    write: false,
    define: { 'process.env.NODE_ENV': '"production"' },
  })
  return outputFiles[0].contents
}

/** Counts wasm memory, which the JS heap's size leaves out, and starts the job in the address, if any. */
const page = (library) => `<!doctype html><script>
  const instantiate = WebAssembly.instantiate
  globalThis.memories = []
  WebAssembly.instantiate = (...args) => instantiate(...args).then((made) => (memories.push((made.instance ?? made).exports.mem), made))
</script><script type="module">
  import '/${library}.js'
  const [name, options] = JSON.parse(decodeURIComponent(location.hash.slice(1)))
  globalThis.result = name && work[name](options)
</script>`

const LONGEST_MS = 200_000

async function tooLong() {
  await sleep(LONGEST_MS, undefined, { ref: false })
  throw new Error('A measurement has not ended.')
}

export async function startRig() {
  const scratch = mkdtempSync(join(tmpdir(), 'outbox-bench-'))
  const files = new Map([['/outbox.wasm', ['application/wasm', readFileSync(join(root, 'dist/outbox.wasm'))]]])
  for (const library of ['ours', 'floor', 'hooks', 'worker', ...PEERS]) {
    files.set(`/${library}.js`, ['text/javascript', await bundle(library)])
    files.set(`/${library}`, ['text/html', page(library)])
  }
  const uploads = []
  const serve = (request, response) => {
    if (request.method === 'PUT') {
      uploads.push(request.headers['idempotency-key'])
      return void request.resume().on('end', () => response.writeHead(204).end())
    }
    if (request.method === 'PATCH') return void setTimeout(() => response.writeHead(204).end(), HANDLER_MS)
    const [type, content] = files.get(request.url) ?? ['text/plain', '']
    response.writeHead(200, { 'content-type': type, 'cache-control': 'max-age=3600' }).end(content)
  }
  const pem = execFileSync('openssl', 'req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout -'.split(' '), {
    stdio: 'pipe',
  })
  const servers = { http: createServer(serve), https: createSecureServer({ key: pem, cert: pem }, serve) }
  for (const server of Object.values(servers)) await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve))
  const origin = (scheme) => `${scheme}://127.0.0.1:${servers[scheme].address().port}`
  const context = await chromium.launchPersistentContext(join(scratch, 'profile'), {
    executablePath: process.env.CHROMIUM,
    ignoreHTTPSErrors: true,
    args: ['--js-flags=--expose-gc', '--enable-precise-memory-info'],
  })
  const [blank] = context.pages()
  const devtools = await context.newCDPSession(blank)

  /** Opens a tab. A job that is given starts as the page loads. */
  async function tab(library, { job = [], scheme = 'http', before } = {}) {
    const page = await context.newPage()
    page.on('pageerror', (error) => console.error(error))
    await before?.(page)
    await page.goto(`${origin(scheme)}/${library}#${encodeURIComponent(JSON.stringify(job))}`)
    return {
      page,
      result: () => page.evaluate(() => globalThis.result),
      run: (name, options = {}) => page.evaluate(([name, options]) => globalThis.work[name](options), [name, options]),
      /** Installs the service worker, and resolves with the time that it takes over one sync event. */
      async timeSync() {
        const session = await context.newCDPSession(page)
        const registered = new Promise((resolve) => {
          session.on('ServiceWorker.workerRegistrationUpdated', ({ registrations }) => {
            const live = registrations.find(({ isDeleted }) => !isDeleted)
            if (live) resolve(live.registrationId)
          })
        })
        await session.send('ServiceWorker.enable')
        await this.run('installWorker')
        const event = { origin: origin(scheme), tag: 'wasm-outbox:bench', lastChance: false }
        await session.send('ServiceWorker.dispatchSyncEvent', { ...event, registrationId: await registered })
        return this.result()
      },
      async slowDown(rate) {
        await (await context.newCDPSession(page)).send('Emulation.setCPUThrottlingRate', { rate })
      },
      /** Runs a job, and returns the longest task that the page ran after its mark. */
      async longestTask(name, options) {
        await context.browser().startTracing(page, { categories: ['toplevel', 'blink.user_timing'] })
        await this.run(name, options)
        const { traceEvents } = JSON.parse(await context.browser().stopTracing())
        const mark = traceEvents.find((event) => event.name === 'watched')
        const tasks = traceEvents.filter(
          ({ pid, tid, ts, dur }) => pid === mark.pid && tid === mark.tid && ts + dur > mark.ts,
        )
        return tasks.reduce((longest, { dur }) => Math.max(longest, dur), 0) / 1000
      },
      megabytes: () =>
        page.evaluate(() => {
          globalThis.gc()
          return (
            globalThis.memories.reduce(
              (sum, { buffer }) => sum + buffer.byteLength,
              performance.memory.usedJSHeapSize,
            ) / 1e6
          )
        }),
    }
  }

  return {
    tab,
    /** The key of each upload that has begun. */
    uploads,
    /** The resident memory of all the browser's processes, since a Blob's bytes are not in its tab's. Linux only. */
    async residentMegabytes() {
      const { processInfo } = await (await context.browser().newBrowserCDPSession()).send('SystemInfo.getProcessInfo')
      const kilobytes = ({ id }) => Number(/RssAnon:\s*(\d+)/.exec(readFileSync(`/proc/${id}/status`, 'utf8'))[1])
      return processInfo.reduce((sum, process) => sum + kilobytes(process), 0) / 1000
    },
    version: context.browser().version(),
    /** Runs one measurement, and then clears its tabs and storage away. */
    async isolated(measure) {
      try {
        return await Promise.race([measure(), tooLong()])
      } finally {
        for (const page of context.pages()) if (page !== blank) await page.close()
        for (const scheme in servers) {
          await devtools.send('Storage.clearDataForOrigin', {
            origin: origin(scheme),
            storageTypes: 'indexeddb,local_storage,service_workers',
          })
        }
      }
    },
    async stop() {
      await context.close()
      for (const server of Object.values(servers)) server.close()
      rmSync(scratch, { recursive: true })
    },
  }
}
