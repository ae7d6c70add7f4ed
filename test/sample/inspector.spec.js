import { doubleClick } from './double-click.js'
import { eventually, expect, openApp, setOffline, test } from './fixtures.js'

const rowsOf = (page) => page.locator('outbox-inspector').getByRole('row')
const textsOf = (page) => () =>
  rowsOf(page).evaluateAll((rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent).join('|')))

function addTodo(page) {
  return page.evaluate(() => sample.outbox.saved(sample.todos.insert({ id: 't0', listId: 1, title: '0', position: 3 })))
}

async function addTenThousand(page) {
  await addTodo(page)
  await page.evaluate(() => {
    let last
    for (let n = 1; n < 10_000; n++) last = sample.todos.update('t0', (todo) => Object.assign(todo, { title: `${n}` }))
    return sample.outbox.saved(last)
  })
}

function edit(page, id, changes) {
  return page.evaluate(
    ([id, changes]) => sample.outbox.saved(sample.todos.update(id, (todo) => Object.assign(todo, changes))),
    [id, changes],
  )
}

test('it can be imported on a server', async () => {
  const { OutboxInspector } = await import('../../dist/inspector.js')
  expect(OutboxInspector.prototype).toHaveProperty('connectedCallback')
})

test.describe('in a page that demands Trusted Types and allows no inline style', () => {
  test.beforeEach(async ({ page, server }) => {
    await page.route('**/tab.html', async (route) => {
      const response = await route.fetch()
      const policy = `${response.headers()['content-security-policy']}; require-trusted-types-for 'script'`
      await route.fulfill({ response, contentType: 'text/html', headers: { 'content-security-policy': policy } })
    })
    await openApp(page, server)
  })

  test('it shows the leader, the block, each Lane and what waits for what', async ({ page, context, server }) => {
    await expect(page.locator('.role')).toHaveText('This tab leads')
    await setOffline(page, true)
    await edit(page, 'pack', { title: 'One' })
    await page.evaluate(() => {
      sample.lists.insert({ id: 'temp_a', name: 'Shop', position: 9 })
      sample.todos.update('tickets', (todo) => Object.assign(todo, { listId: 'temp_a' }))
    })
    await edit(page, 'pack', { title: 'Two' })
    const follower = await context.newPage()
    await openApp(follower, server)
    await expect(follower.locator('.role')).toHaveText('This tab follows')
    for (const tab of [page, follower]) {
      await expect(tab.getByRole('status')).toHaveText('Not sending: this device is offline.')
      await eventually(textsOf(tab)).toEqual([
        'Lane|todos pack|2 Entries',
        'pending|update|{title: "One"}',
        'pending|update|{title: "Two"}',
        'Lane|lists temp_a|1 Entry',
        'pending|insert|{id: "temp_a", name: "Shop", position: 9}',
        'Lane|todos tickets|1 Entry',
        'pending|update|{listId: "temp_a"}|Waits for insert lists temp_a',
      ])
    }

    const held = []
    await page.route('**/api/todos/pack', (route) => held.push(route))
    await setOffline(page, false)
    await expect(follower.locator('.counts')).toHaveText('2 in flight')
    await expect(follower.locator('.entry .state')).toHaveText(['in-flight', 'in-flight'])
    await eventually(() => held).toHaveLength(1)
    await held[0].continue()
    await expect(follower.getByText('Nothing is waiting.')).toBeVisible()
    await expect(rowsOf(follower)).toHaveCount(0)
  })

  test('it shows any value as text', async ({ page }) => {
    await setOffline(page, true)
    await page.evaluate(() => {
      const odd = [1n, new Date(0), new Map([[1, undefined]]), new File(['abc'], 'a.txt'), new Uint8Array(2), '"']
      sample.todos.insert({ id: '<b>', title: '<img src=x>', odd, long: 'x'.repeat(50_000) })
    })
    await expect(rowsOf(page)).toContainText([
      'todos <b>',
      '{id: "<b>", title: "<img src=x>", odd: [1n, 1970-01-01T00:00:00.000Z, Map[[1, undefined]], File("a.txt", 3 bytes), Uint8Array(2 bytes), "\\""], long: "xx',
    ])
    await rowsOf(page).last().click()
    const details = page.getByRole('region', { name: 'Entry details' })
    await expect(details).toContainText('insert todos <b>')
    expect((await details.textContent()).length).toBeLessThan(5000)
    await page.context().grantPermissions(['clipboard-read', 'clipboard-write'])
    await page.getByRole('button', { name: 'Copy' }).click()
    await expect(page.getByRole('button', { name: 'Copied' })).toBeVisible()
    await page.getByRole('button', { name: 'Show all' }).click()
    const whole = await details.textContent()
    expect([whole.includes('x'.repeat(50_000)), await page.evaluate(() => navigator.clipboard.readText())]).toEqual([
      true,
      whole,
    ])
    await expect(page.locator('outbox-inspector').locator('img, b')).toHaveCount(0)
  })

  test('failures are read, retried and discarded by keyboard', async ({ page, server }) => {
    await server.setSwitches({ refuse: true })
    await edit(page, 'pack', { title: 'Kept' })
    await edit(page, 'tickets', { title: 'Dropped' })
    await expect(page.locator('.failed')).toHaveCount(2)
    await server.setSwitches({ refuse: false })
    const keys = async (...names) => {
      for (const name of names) await page.keyboard.press(name)
    }

    await page.getByRole('button', { name: 'Send now' }).focus()
    await keys('Tab', 'End', 'Enter')
    await expect(page.getByRole('region', { name: 'Entry details' })).toContainText(/Dropped.*Reply: .*Refuse switch/s)
    await keys('Tab', 'Tab', 'Enter')
    await expect(rowsOf(page).filter({ hasText: 'Kept' })).toBeFocused()
    await keys('Tab', 'Space')
    await expect(page.getByText('Nothing is waiting.')).toBeVisible()
    expect((await server.read('todos')).map(({ title }) => title)).toEqual(['Kept', 'Buy train tickets'])
  })

  test('folded edits fail as one item, a double click discards one, and Retry all sends the rest', async ({
    page,
    server,
  }) => {
    await server.setSwitches({ refuse: true })
    await setOffline(page, true)
    for (const title of ['T', 'Te', 'Tea']) await edit(page, 'pack', { title })
    await edit(page, 'tickets', { title: 'Kept' })
    await setOffline(page, false)
    await expect(page.locator('.counts')).toHaveText('4 failed')
    await expect(page.locator('.failed .text')).toHaveText([
      'todos pack {title: "Tea"}',
      'todos tickets {title: "Kept"}',
    ])
    await server.setSwitches({ refuse: false })

    const discard = page.getByRole('button', { name: 'Discard' }).first()
    await doubleClick(page, discard, () => expect(page.locator('.counts')).toHaveText('1 failed'))
    await page.getByRole('button', { name: 'Retry all' }).click()
    await expect(page.getByText('Nothing is waiting.')).toBeVisible()
    expect(await server.applied()).toEqual(['PATCH /api/todos/tickets'])
  })

  test('a stuck write says why, and is discarded after a warning, at phone width in a low box', async ({
    page,
  }, info) => {
    await page.setViewportSize({ width: 320, height: 640 })
    await page.route('**/api/todos/pack', (route) => route.fulfill({ status: 500, json: { message: 'Out of disk' } }))
    await edit(page, 'pack', { title: 'Stuck' })
    const row = page.locator('.entry')
    await expect(row.locator('.note')).toHaveText(/500: Out of disk · \d tr(y|ies) · next at \d/)
    await page.locator('outbox-inspector').evaluate((inspector) => {
      document.documentElement.style.fontSize = '62.5%'
      inspector.style.maxHeight = '160px'
    })
    await expect(row).toHaveCSS('font-size', '12px')
    await row.click()
    await expect(row.locator('.state')).toBeInViewport()
    await page.getByRole('button', { name: 'Close' }).click()
    await expect(page.getByRole('region', { name: 'Entry details' })).toHaveCount(0)

    await page.locator('outbox-inspector').evaluate((inspector) => inspector.style.removeProperty('max-height'))
    await page.keyboard.press('Enter')
    await page.getByRole('button', { name: 'Discard…' }).dblclick()
    await expect(page.getByText('The server may have this write already.')).toBeVisible()
    await page.screenshot({ path: info.outputPath('phone.png'), fullPage: true })
    await page.getByRole('button', { name: 'Discard anyway' }).click()
    await expect(page.getByText('Nothing is waiting.')).toBeVisible()
  })

  test('it tells of a missing handler, a 429, a delete, an upload and a conflict', async ({ page, server }) => {
    const noteOf = (text) => page.locator('.entry').filter({ hasText: text }).locator('.note')
    await setOffline(page, true)
    await page.evaluate(() => {
      const gone = sample.outbox.createOfflineAction({ name: 'gone', onMutate() {}, mutationFn() {} })
      return sample.outbox.saved(gone('Orphan'))
    })
    await openApp(page, server)
    await page.locator('outbox-inspector').evaluate((inspector) => inspector.style.setProperty('max-height', 'none'))
    const busy = { status: 429, headers: { 'Retry-After': '60' }, json: { message: 'Slow down' } }
    await page.evaluate(startUploadAndConflicts)
    await setOffline(page, false)
    await expect(noteOf('Orphan')).toHaveText('No open tab has its handler.')
    await expect(noteOf('photo.jpg')).toHaveText('Uploaded 25% of 2,000 KB')
    await page.evaluate(() => reportProgress(1_500_000, 2_000_000))
    await expect(noteOf('photo.jpg')).toHaveText('Uploaded 75% of 2,000 KB')
    await expect(noteOf('notes changed')).toHaveText('Conflict: someone else has changed text')
    await expect(noteOf('notes deleted')).toHaveText('Conflict: someone else has deleted this row')
    await page.route('**/api/todos/tickets', (route) => route.fulfill(busy))
    await page.evaluate(() => void sample.todos.delete('tickets'))
    await expect(noteOf('Buy train tickets')).toHaveText(/429: Slow down · 1 try · next at \d/)

    await noteOf('notes changed').click()
    await expect(page.getByRole('region', { name: 'Entry details' })).toContainText(
      /Retry sends yours over theirs.*Yours: \{text: "Mine"\}\nBefore: .*"Old".*\nTheirs: .*"Changed"/s,
    )
  })

  test('at phone width, the last of three failures opens under its own row and buttons', async ({ page, server }) => {
    await page.setViewportSize({ width: 390, height: 640 })
    await server.setSwitches({ refuse: true })
    await edit(page, 'pack', { title: 'First' })
    await edit(page, 'tickets', { title: 'Second' })
    await page.evaluate(() => void sample.lists.update(1, (list) => Object.assign(list, { name: 'Third' })))
    await expect(page.locator('.failed')).toHaveCount(3)
    const row = page.locator('.failed').last()
    await row.locator('.state').click()
    await expect(page.getByRole('region', { name: 'Entry details' })).toContainText('Third')
    await expect(row).toBeInViewport({ ratio: 0.99 })
    await expect(page.getByRole('button', { name: 'Close' })).toBeInViewport({ ratio: 1 })
    const discards = page.getByRole('button', { name: 'Discard', exact: true })
    await expect(discards.nth(1)).not.toBeInViewport()
    await discards.last().click()
    await expect(page.locator('.failed .text')).toContainText(['First', 'Second'])
    await expect(page.getByRole('region', { name: 'Entry details' })).toHaveCount(0)
  })

  test('Retry by keyboard leaves the focus among the failures, ahead of 10,000 Entries', async ({ page, server }) => {
    await server.setSwitches({ refuse: true })
    await edit(page, 'pack', { title: 'First' })
    await edit(page, 'tickets', { title: 'Second' })
    await expect(page.locator('.failed')).toHaveCount(2)
    await setOffline(page, true)
    await addTenThousand(page)
    await expect(page.getByRole('treegrid')).toHaveAttribute('aria-rowcount', /^100\d\d$/)
    await page.getByRole('button', { name: 'Retry', exact: true }).first().press('Enter')
    await expect(page.locator('.failed')).toHaveCount(1)
    await expect(page.locator('.failed')).toBeFocused()
  })

  test('with 10,000 Entries it draws only what is in view, and reaches them all', async ({ page }) => {
    await setOffline(page, true)
    await addTenThousand(page)
    const grid = page.getByRole('treegrid')
    await expect(grid).toHaveAttribute('aria-rowcount', '10001')
    await rowsOf(page).first().focus()
    await page.keyboard.press('End')
    const last = rowsOf(page).filter({ hasText: '"9999"' })
    await expect(last).toBeInViewport()
    await grid.evaluate((list) => list.scrollTo(0, (list.scrollHeight - list.clientHeight) / 2))
    await expect(rowsOf(page).filter({ hasText: '"5000"' })).toBeInViewport()
    await expect(last).toBeFocused()
    expect(await rowsOf(page).count()).toBeLessThan(60)
    await page.keyboard.press('ArrowUp')
    await expect(rowsOf(page).filter({ hasText: '"9998"' })).toBeInViewport()
  })

  test('it takes an Outbox that was set before it was defined, and watches only while connected', async ({ page }) => {
    await setOffline(page, true)
    await addTodo(page)
    const subscribers = await page.evaluate(() => {
      document.querySelector('outbox-inspector').remove()
      const whenRemoved = sample.outbox.entries.subscriberCount
      // An element is not upgraded until it is in a document that has its definition.
      const early = document.implementation.createHTMLDocument().createElement('outbox-inspector')
      early.outbox = sample.outbox
      document.body.append(early)
      return [whenRemoved, sample.outbox.entries.subscriberCount]
    })
    expect(subscribers).toEqual([0, 1])
    await expect(rowsOf(page)).toHaveCount(2)

    const set = (value) =>
      page.locator('outbox-inspector').evaluate((it, outbox) => void Object.assign(it, { outbox }), value)
    await expect(set('outbox')).rejects.toThrow('must be what createOutbox returned')
    await set(null)
    await expect(page.locator('.role')).toHaveText('No Outbox')
    await expect(rowsOf(page)).toHaveCount(0)
  })

  test('its text has a contrast of 4.5 or more on a light page and a dark one', async ({ page, server }) => {
    await server.setSwitches({ refuse: true })
    await edit(page, 'pack', { title: 'Refused' })
    await expect(page.locator('.failed')).toHaveCount(1)
    await setOffline(page, true)
    await addTodo(page)
    await expect(rowsOf(page)).toHaveCount(4)
    for (const colorScheme of ['light', 'dark']) {
      await page.emulateMedia({ colorScheme })
      const contrasts = await page.locator('outbox-inspector').evaluate(contrastsWithin)
      expect(contrasts.length).toBeGreaterThan(10)
      expect(contrasts.filter(({ ratio }) => ratio < 4.5)).toEqual([])
    }
  })
})

/** Runs in the page: an upload that never ends, and edits of two notes that someone else has changed and deleted. */
async function startUploadAndConflicts() {
  const { outbox, createCollection } = sample
  const upload = outbox.createOfflineAction({
    name: 'upload',
    onMutate() {},
    mutationFn(_, { progress }) {
      globalThis.reportProgress = progress
      progress(500_000, 2_000_000)
      return new Promise(() => {})
    },
  })
  upload(new File([''], 'photo.jpg'))

  const ids = ['changed', 'deleted']
  const sync = ({ begin, write, commit, markReady }) => {
    begin()
    for (const id of ids) write({ type: 'insert', value: { id, text: 'Old' } })
    commit()
    markReady()
  }
  const handlers = {
    onUpdate: () => Promise.reject(Object.assign(new Error('Stale'), { status: 412 })),
    onConflict: 'merge',
    read: (id) => (id === 'changed' ? { id, text: 'Changed' } : undefined),
  }
  const notes = createCollection(
    outbox.collectionOptions({ id: 'notes', getKey: ({ id }) => id, sync: { sync } }, handlers),
  )
  await notes.preload()
  for (const id of ids) await outbox.saved(notes.update(id, (note) => Object.assign(note, { text: 'Mine' })))
}

/** Runs in the page: the WCAG contrast of each piece of text with what is painted behind it. */
function contrastsWithin(host) {
  const canvas = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true })
  const paint = (color) => {
    canvas.fillStyle = color
    canvas.fillRect(0, 0, 1, 1)
    const linear = (part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
    const [red, green, blue] = Array.from(canvas.getImageData(0, 0, 1, 1).data, (part) => linear(part / 255))
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05
  }
  const paintBehind = (node) => {
    if (node !== document.body) paintBehind(node.parentElement ?? host)
    return paint(getComputedStyle(node).backgroundColor)
  }
  return [...host.shadowRoot.querySelectorAll('*')]
    .filter((node) => node.firstChild instanceof Text)
    .map((node) => {
      const ratio = paintBehind(node) / paint(getComputedStyle(node).color)
      return { text: node.textContent, ratio: Math.max(ratio, 1 / ratio) }
    })
}
