import { execFile } from 'node:child_process'
import { cpSync, existsSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { promisify } from 'node:util'
import { transformSync } from 'esbuild'
import { checkout, codeNamed } from '../../types/blocks.mjs'

/** The folder outside the checkout where `make adoption-workspace` has installed the tarball and the tools. */
export const workspace: string = realpathSync(join(checkout, '.build/adoption'))
export const installed = (path: string): string => join(workspace, 'node_modules', path)

export const TOOL_ENV: NodeJS.ProcessEnv = {
  ...process.env,
  NEXT_TELEMETRY_DISABLED: '1',
  NO_COLOR: '1',
  FORCE_COLOR: undefined,
  PATH: `${installed('.bin')}:${process.env.PATH}`,
}

/** Both Vites have a bin of this name. */
export const VITE: string = installed('vite/bin/vite.js')
export const VITE_7: string = installed('vite-7/bin/vite.js')

export async function run(cwd: string, command: string, args: string[], env: object = {}): Promise<string> {
  const { stdout, stderr } = await promisify(execFile)(command, args, { cwd, env: { ...TOOL_ENV, ...env } }).catch(
    (error) => {
      throw new Error(`${error.message}\n${error.stdout}`)
    },
  )
  return stdout + stderr
}

/** Writes the manual's TypeScript blocks of these names into an app, as JavaScript. */
export function addFromManual(app: string, ...names: string[]): void {
  for (const name of names) {
    writeFileSync(join(app, name.replace(/\.ts$/, '.js')), transformSync(codeNamed(name), { loader: 'ts' }).code)
  }
}

export function copyToWorkspace(name: string, folder: string): string {
  const copy = join(workspace, name)
  rmSync(copy, { recursive: true, force: true })
  cpSync(join(checkout, folder), copy, {
    recursive: true,
    filter: (path) => !/^(node_modules|todos\.db)/.test(basename(path)),
  })
  return copy
}

/** Makes an app of a folder in apps/ and the README's quick start. */
export function createApp(name: string, template = 'page'): string {
  const app = copyToWorkspace(name, `test/adoption/apps/${template}`)
  addFromManual(app, 'todos.ts')
  return app
}

/** Gives a Vite app the manual's TanStack DB 0.15 column. The alias of @tanstack/db does what the override does. */
export function moveToTanStack0(app: string): void {
  const alias = {
    '@tanstack/db': installed('tanstack-db-0'),
    '@tanstack/query-db-collection': installed('tanstack-query-db-0'),
    '@tanstack/react-db': installed('tanstack-react-db-0'),
  }
  const config = join(app, existsSync(join(app, 'vite.config.ts')) ? 'vite.config.ts' : 'vite.config.js')
  const own = readFileSync(config, 'utf8').replace('export default', 'const own =')
  writeFileSync(config, `${own}\nexport default { ...own, resolve: { alias: ${JSON.stringify(alias)} } }`)
}
