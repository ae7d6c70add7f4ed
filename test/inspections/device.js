import { randomBytes } from 'node:crypto'
import { test as base, expect } from '@playwright/test'
import { Link } from './link.js'
import { PocketBase } from './pocketbase.js'

/** What the browser and TanStack log of a request that met the bad network. */
const FAILED_READ = /Failed to load resource|Error observing query/

/** A browser profile with a link of its own, and what its user does with the app. */
class Device {
  constructor(name, context, link) {
    Object.assign(this, { name, context, link })
  }

  async open() {
    this.page = await this.context.newPage()
    this.page.on('dialog', (question) => question.accept())
    await this.page.goto(this.link.url)
    await this.page.evaluate(async () => void (await navigator.serviceWorker.ready))
  }

  get status() {
    return this.page.getByRole('status')
  }

  get dialog() {
    return this.page.getByRole('dialog')
  }

  items(list, text) {
    return this.page.getByRole('list', { name: list }).getByRole('listitem').filter({ hasText: text })
  }

  badges(list, text) {
    return this.items(list, text).locator('.badge')
  }

  press(name, within = this.page) {
    return within.getByRole('button', { name, exact: true }).click()
  }

  async signIn({ password = 'demo-password', isKnown = false } = {}) {
    if (!isKnown) await this.page.getByLabel('Email').fill(`${this.name}@example.com`)
    await this.page.getByLabel('Password').fill(password)
    await this.press('Sign in')
  }

  /** Reads the session where idb-keyval keeps it. */
  token() {
    return this.page.evaluate(async () => {
      const done = (request) =>
        new Promise((resolve) => request.addEventListener('success', () => resolve(request.result)))
      const database = await done(indexedDB.open('keyval-store'))
      return (await done(database.transaction('keyval').objectStore('keyval').get('session'))).token
    })
  }

  /** Follows links from the list of sites. */
  async visit(...names) {
    await this.page.locator('.brand').click()
    for (const name of names) {
      await this.page.getByRole('link', { name }).click()
      await expect(this.page.getByRole('heading', { level: 1 })).toContainText(name)
    }
  }

  async fill(values) {
    for (const [label, value] of Object.entries(values)) {
      const input = this.dialog.getByLabel(label)
      await (['Severity', 'Status'].includes(label) ? input.selectOption(value) : input.fill(value))
    }
  }

  async submit(button, values) {
    await this.press(button)
    await this.fill(values)
    await this.press('Save')
  }

  /** Adds a JPEG that is like no other, and returns its bytes. Decoders ignore the padding. */
  async addPhoto(padding = 200_000) {
    const picture = await this.page.screenshot({ type: 'jpeg', clip: { x: 0, y: 0, width: 360, height: 270 } })
    const buffer = Buffer.concat([picture, randomBytes(padding)])
    await this.page.getByLabel('Add photos').setInputFiles({ name: 'photo.jpg', mimeType: 'image/jpeg', buffer })
    return buffer
  }

  /** Checks that the page fits its window, and keeps a picture of it. */
  async look(name) {
    await this.page.screenshot({ path: test.info().outputPath(`${this.name}-${name}.png`) })
    expect(await this.page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)).toBe(true)
  }
}

function device(name, viewport) {
  return async ({ browser, pocketbase }, use) => {
    const link = new Link(pocketbase.port)
    await link.start()
    const context = await browser.newContext({ viewport, permissions: ['background-sync'] })
    const complaints = []
    context.on('weberror', (event) => complaints.push(event.error().stack))
    context.on('console', (message) => {
      const isComplaint = /error|warning/.test(message.type()) && !FAILED_READ.test(message.text())
      if (isComplaint) complaints.push(message.text())
    })
    await use(new Device(name, context, link))
    await context.close()
    link.stop()
    expect(complaints).toEqual([])
  }
}

export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  async pocketbase({}, use) {
    const pocketbase = new PocketBase()
    try {
      await pocketbase.start()
      await use(pocketbase)
    } finally {
      await pocketbase.stop()
    }
  },
  north: device('north', { width: 375, height: 720 }),
  south: device('south', { width: 1100, height: 760 }),
})
