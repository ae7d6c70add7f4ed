import { type ChildProcess, spawn } from 'node:child_process'
import { join } from 'node:path'
import { test as base, expect, type Page } from '@playwright/test'
import { type Api, Site } from './site.ts'
import { copyToWorkspace, TOOL_ENV } from './workspace.ts'

interface Fixtures {
  site: Site
  /** Runs a Node script until the test ends. Resolves with the address that it prints, and a way to read its output. */
  serve(cwd: string, args: string[]): Promise<{ url: string; output(): string }>
  /** Saves a todo with no network, closes the tab, and sees a new tab deliver it. */
  deliverOfflineWrite(url: string): Promise<void>
}

export async function addTodo(page: Page, text: string): Promise<void> {
  await page.getByLabel('New todo').fill(text)
  await page.getByRole('button', { name: 'Add' }).click()
}

export const test = base.extend<Fixtures, { createApi(path: string): Api }>({
  createApi: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      await use((await import(join(copyToWorkspace('backend', 'examples/react/server'), 'api.ts'))).createApi)
    },
    { scope: 'worker' },
  ],

  async context({ context }, use) {
    const uncaught: string[] = []
    context.on('weberror', (event) => uncaught.push(`${event.error().stack}`))
    await use(context)
    expect(uncaught).toEqual([])
  },

  async site({ createApi }, use) {
    const site = new Site(createApi(':memory:'))
    await site.start()
    await use(site)
    site.stop()
  },

  async serve({ site }, use) {
    const children: ChildProcess[] = []
    await use((cwd, args) => {
      const child = spawn('node', args, { cwd, env: { ...TOOL_ENV, API: site.origin } })
      children.push(child)
      let output = ''
      return new Promise((resolve, reject) => {
        const read = (chunk: Buffer): void => {
          output += chunk
          const url = /Local: +(http\S+)\s/.exec(output)?.[1]
          if (url) resolve({ url, output: () => output })
        }
        child.stdout.on('data', read)
        child.stderr.on('data', read)
        child.on('exit', () => reject(new Error(`${args.join(' ')} ended:\n${output}`)))
      })
    })
    for (const child of children) child.kill()
  },

  async deliverOfflineWrite({ context, site }, use) {
    await use(async (url) => {
      const first = await context.newPage()
      await first.goto(url)
      await expect(first.getByRole('status')).toHaveText('ready')
      await context.setOffline(true)
      await addTodo(first, 'Buy milk')
      await expect(first.getByRole('status')).toHaveText('saved')
      await expect(first.getByRole('listitem')).toHaveText(['Buy milk (unsent)'])
      await first.close()
      expect(site.writes).toEqual([])

      await context.setOffline(false)
      const second = await context.newPage()
      await second.goto(url)
      await expect(second.getByRole('listitem')).toHaveText(['Buy milk'])
      expect(await site.todos()).toMatchObject([{ text: 'Buy milk' }])
      expect(site.writes).toHaveLength(1)
    })
  },
})

export { expect }
