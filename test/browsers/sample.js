// The sample page, with its real backend.
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Server } from '../sample/server.js'
import { eventually, expect } from './tabs.js'

/** Page code: what the page, and each tab in it, shows. */
function shown() {
  const tabs = [...document.querySelectorAll('iframe')].map((frame) => {
    const todo = frame.contentDocument.querySelector('.todo')
    const inspector = frame.contentDocument.querySelector('outbox-inspector')?.shadowRoot
    return {
      todo: todo && `${todo.querySelector('.text').value}: ${todo.querySelector('.state').textContent}`,
      counts: inspector?.querySelector('.counts').textContent,
    }
  })
  const textOf = (selector) => document.querySelector(selector)?.textContent
  return JSON.stringify({ tabs, leader: textOf('.pane:has([data-leads]) h2'), score: textOf('.score') })
}

export async function takeTour(browser, t) {
  const folder = mkdtempSync(join(tmpdir(), 'outbox-sample-'))
  const server = new Server(join(folder, 'sample.db'))
  await server.start()
  t.after(async () => {
    await server.stop()
    rmSync(folder, { recursive: true })
  })
  const page = await browser.newTab('window')
  t.after(() => page.close())
  const read = async () => JSON.parse(await page.evaluate(`(${shown})()`))
  const shows = (state) => eventually(read).toMatchObject(state)
  const takeStep = (number) => page.evaluate(`document.querySelector('.tour li:nth-child(${number}) button').click()`)
  const title = 'Pack a tent, a torch, woolly hats and 2 maps'
  const unsent = { todo: `${title}: unsent`, counts: '40 pending' }

  await page.goto(server.url)
  await shows({ tabs: [{ todo: 'Pack: synced' }, { todo: 'Pack: synced' }] })
  await takeStep(1)
  await takeStep(2)
  await shows({ tabs: [unsent, unsent], leader: expect.any(String), score: '40 edits → 0 requests' })
  const heir = (await read()).leader === 'Tab 1' ? 'Tab 2' : 'Tab 1'
  await takeStep(3)
  await shows({ tabs: [unsent], leader: heir })
  expect(await server.applied()).toEqual([])
  await takeStep(4)
  await shows({ tabs: [{ todo: `${title}: synced`, counts: '' }], score: '40 edits → 1 request' })
  expect(await server.read('applied')).toEqual([
    { method: 'PATCH', path: '/api/todos/pack', body: JSON.stringify({ title }) },
  ])
}
