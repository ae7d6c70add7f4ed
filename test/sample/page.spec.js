import { doubleClick } from './double-click.js'
import { eventually, expect, test } from './fixtures.js'

const SEEDED = ['Fox’s trip: synced', 'Pack: synced', 'Buy train tickets: synced']

const tabOf = (page, number) => page.frameLocator(`iframe[title="Tab ${number}"]`)
const press = (within, name) => within.getByRole('button', { name, exact: true }).click()
const leaderOf = (page) =>
  page
    .locator('.pane')
    .filter({ has: page.locator('.badge:visible') })
    .locator('h2')

function shows(tab, rows) {
  const read = (inputs) =>
    inputs.map((input) => `${input.value}: ${input.parentNode.querySelector('.state').textContent}`)
  return eventually(() => tab.locator('input.text').evaluateAll(read)).toEqual(rows)
}

async function add(input, text) {
  await input.fill(text)
  await input.press('Enter')
}

async function rename(tab, title) {
  await tab.getByLabel('Title').first().fill(title)
}

/** Waits until another tab has an unsent write, which shows that it is in the store. */
function hasPending(tab, count) {
  return expect(tab.locator('.counts')).toHaveText(`${count} pending`)
}

async function setServerSwitch(page, name, on) {
  const changed = page.waitForResponse((response) => response.request().postData()?.includes(`:${on}}`) ?? false)
  await page.getByLabel(name).setChecked(on)
  await changed
}

/** Runs in a tab. */
async function refetchAndDraw() {
  await sample.lists.utils.refetch()
  await new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))
}

/** Waits for a whole poll of the Server panel that starts after the call. */
async function polled(page) {
  for (let polls = 0; polls < 2; polls++) await page.waitForRequest('**/api/switchboard')
}

let one
let two

test.beforeEach(async ({ page, server }) => {
  await page.goto(server.url)
  one = tabOf(page, 1)
  two = tabOf(page, 2)
  await shows(one, SEEDED)
  await shows(two, SEEDED)
})

test('the tour: forty offline edits outlive a reload and the leader, and become one request each time', async ({
  page,
  server,
}) => {
  const titles = [2, 3].map((maps) => `Pack a tent, a torch, woolly hats and ${maps} maps`)
  for (const [tour, title] of titles.entries()) {
    await press(page, 'Go offline')
    await press(page, 'Type 40 edits')
    await expect(page.locator('.hint')).toContainText('Reload')
    if (!tour) await page.reload()
    await expect(page.locator('[aria-current=step]')).toHaveText('Close the leader')
    for (const tab of [one, two]) {
      await hasPending(tab, 40)
      await shows(tab, SEEDED.with(1, `${title}: unsent`))
    }
    await expect(leaderOf(page)).toHaveCount(1)
    const heir = (await leaderOf(page).textContent()) === 'Tab 1' ? 2 : 1
    await press(page, 'Close the leader')
    await expect(leaderOf(page)).toHaveText(`Tab ${heir}`)
    expect(await server.applied()).toHaveLength(tour)

    await press(page, 'Go online')
    await shows(tabOf(page, heir), SEEDED.with(1, `${title}: synced`))
    await expect(page.locator('.score')).toHaveText('40 edits → 1 request')
    await expect(page.locator('.requests li').first()).toHaveText(new RegExp(`200 applied.*from Tab ${heir}`))
  }
  expect(await server.read('applied')).toEqual(
    titles.map((title) => ({ method: 'PATCH', path: '/api/todos/pack', body: JSON.stringify({ title }) })),
  )
  await press(page, 'Reopen')
  for (const tab of [one, two]) await shows(tab, SEEDED.with(1, `${titles[1]}: synced`))
})

test('another browser tab shares the switches and the queue, and takes over', async ({ page, context, server }) => {
  const [other] = await Promise.all([context.waitForEvent('page'), page.getByText('Open another tab').click()])
  await page.getByLabel('Offline').check()
  await setServerSwitch(page, 'Slow', true)
  await rename(one, 'Unpack')
  await shows(tabOf(other, 3), SEEDED.with(1, 'Unpack: unsent'))
  await expect(other.getByLabel('Offline')).toBeChecked()
  await expect(other.getByLabel('Slow')).toBeChecked()

  await page.close()
  await expect(leaderOf(other)).toHaveText('Tab 3')
  await other.getByLabel('Offline').uncheck()
  await shows(tabOf(other, 3), SEEDED.with(1, 'Unpack: synced'))
  expect(await server.applied()).toEqual(['PATCH /api/todos/pack'])
})

test('a list made offline gets its id from the server, is completed, and goes after its todos', async ({
  page,
  server,
}) => {
  const name = '<img src=x> & "shop"'
  const list = one.locator('.list').nth(1)
  await page.getByLabel('Offline').check()
  await add(one.getByLabel('New list'), name)
  await add(list.getByLabel('New todo'), 'Milk')
  await press(list, 'Complete all')
  await shows(two, [...SEEDED, `${name}: unsent`, 'Milk: unsent'])
  await expect(two.getByLabel('Done').last()).toBeChecked()
  await expect(two.locator('.id')).toHaveText(['#1', 'temp id'])

  await list.getByLabel('New todo').fill('half typed')
  await page.getByLabel('Offline').uncheck()
  await shows(two, [...SEEDED, `${name}: synced`, 'Milk: synced'])
  await expect(one.locator('.id')).toHaveText(['#1', '#2'])
  await expect(list.getByLabel('New todo')).toHaveValue('half typed')
  await expect(page.locator('.requests .body').last()).toContainText('<img src=x>')
  const milk = (await server.read('todos')).at(-1)
  expect(milk).toMatchObject({ listId: 2, done: true })

  await press(list, 'Delete list')
  await eventually(() => server.applied()).toEqual([
    'POST /api/lists',
    'POST /api/todos',
    'POST /api/lists/2/complete',
    `DELETE /api/todos/${milk.id}`,
    'DELETE /api/lists/2',
  ])
  await shows(two, SEEDED)
})

test('a todo that is added offline after Complete all stays open', async ({ page, server }) => {
  await page.getByLabel('Offline').check()
  await press(one, 'Complete all')
  await add(one.getByLabel('New todo'), 'Bread')
  await page.getByLabel('Offline').uncheck()

  await shows(two, [...SEEDED, 'Bread: synced'])
  expect(await server.applied()).toEqual(['POST /api/lists/1/complete', 'POST /api/todos'])
  expect((await server.read('todos')).map(({ done }) => done)).toEqual([true, true, false])

  await test.step('a double click deletes one todo', async () => {
    const deleteButtons = one.getByRole('button', { name: 'Delete todo' })
    await doubleClick(page, deleteButtons.first(), () => expect(deleteButtons).toHaveCount(2))
    await one.getByLabel('List name').fill('Trip')
    await shows(two, ['Trip: synced', SEEDED[2], 'Bread: synced'])
  })
})

test('a refused write rolls back, and can be discarded or retried from any tab', async ({ page, server }) => {
  await setServerSwitch(page, 'Refuse', true)
  await rename(one, 'Discard me')
  await expect(two.getByText('The Refuse switch is on.')).toBeVisible()
  await shows(one, SEEDED)
  await press(two, 'Discard')
  await expect(one.getByText('Nothing is waiting.')).toBeVisible()

  await rename(one, 'Retry me')
  await expect(two.locator('.failed')).toContainText('Retry me')
  await setServerSwitch(page, 'Refuse', false)
  await press(two, 'Retry')
  await shows(one, SEEDED.with(1, 'Retry me: synced'))
  await expect(page.locator('.outcome')).toHaveText(['200 applied', '422 refused', '422 refused'])
  expect(await server.applied()).toHaveLength(1)
})

test('a write whose reply is lost is sent again and applied once', async ({ page, server }) => {
  await setServerSwitch(page, 'Lose replies', true)
  await add(one.getByLabel('New list'), 'Shop')
  await expect(page.locator('.outcome').last()).toHaveText('201 applied, reply lost')
  await setServerSwitch(page, 'Lose replies', false)
  await expect(page.locator('.outcome').first()).toHaveText('201 replayed')
  await shows(two, [...SEEDED, 'Shop: synced'])
  expect(await server.applied()).toEqual(['POST /api/lists'])

  await test.step('a list whose reply is lost keeps its todo, and stays away once it is deleted', async () => {
    const list = one.locator('.list').nth(2)
    const refetch = () => Promise.all([one, two].map((tab) => tab.locator('body').evaluate(refetchAndDraw)))
    await setServerSwitch(page, 'Lose replies', true)
    await add(one.getByLabel('New list'), 'Lost')
    await add(list.getByLabel('New todo'), 'Milk')
    await eventually(() => server.read('lists')).toHaveLength(3)
    await refetch()
    for (const tab of [one, two]) await shows(tab, [...SEEDED, 'Shop: synced', 'Lost: unsent', 'Milk: unsent'])
    await press(list, 'Delete list')
    await shows(two, [...SEEDED, 'Shop: synced'])
    await refetch()
    for (const tab of [one, two]) expect(await tab.getByLabel('List name').count()).toBe(2)
    await setServerSwitch(page, 'Lose replies', false)
    await expect(two.getByText('Nothing is waiting.')).toBeVisible()
    await shows(two, [...SEEDED, 'Shop: synced'])
    expect((await server.applied()).slice(1)).toEqual(['POST /api/lists', 'DELETE /api/lists/3'])
  })
})

test('a user’s unsent write waits for that user to come back, and the next user sees nothing of theirs', async ({
  page,
  server,
}) => {
  await rename(one, 'Private')
  await expect(page.locator('.requests')).toContainText('Private')
  await page.getByLabel('Offline').check()
  for (const label of ['New list', 'New todo']) await one.getByLabel(label).fill('Half typed')
  await rename(one, 'Mine')
  await hasPending(two, 1)
  await press(two, 'Owl')
  for (const tab of [one, two]) await shows(tab, [])
  await polled(page)
  expect(await page.locator('.requests li').count()).toBe(0)
  await page.getByLabel('Offline').uncheck()
  await shows(one, SEEDED.with(0, 'Owl’s trip: synced'))
  for (const label of ['New list', 'New todo']) await expect(one.getByLabel(label)).toHaveValue('')
  await rename(one, 'Theirs')
  await eventually(() => server.applied('Owl')).toHaveLength(1)
  expect(await server.applied('Fox')).toHaveLength(1)

  await press(one, 'Fox')
  for (const tab of [one, two]) await shows(tab, SEEDED.with(1, 'Mine: synced'))
  expect((await server.read('todos', 'Owl'))[0].title).toBe('Theirs')
})

test('logging out asks, and then wipes rows and unsent writes in every tab', async ({ page, context, server }) => {
  await setServerSwitch(page, 'Refuse', true)
  await rename(one, 'Dropped')
  await expect(two.locator('.counts')).toHaveText('1 failed')
  await press(two, 'Log out')
  await expect(two.getByRole('dialog')).toContainText('You have 1 unsent write.')
  await press(two, 'Cancel')
  await shows(two, SEEDED)
  await press(two, 'Log out')
  await press(two, 'Drop and log out')
  await expect(two.getByText('Logging out dropped 1 unsent write.')).toBeVisible()
  await expect(one.getByText('Logged out.')).toBeVisible()
  await eventually(() => context.cookies()).toEqual([])

  await page.getByLabel('Offline').check()
  await press(one, 'Fox')
  for (const tab of [one, two]) {
    await expect(tab.locator('.blocked')).toContainText('offline')
    await expect(tab.getByText('Nothing is waiting.')).toBeVisible()
    await shows(tab, [])
  }
  await page.getByLabel('Offline').uncheck()
  await shows(two, SEEDED)
  expect(await server.applied()).toEqual([])
})

test('a write outlasts an expired session', async ({ context, server }) => {
  await context.clearCookies()
  await rename(one, 'Late')
  await shows(two, SEEDED.with(1, 'Late: synced'))
  expect(await server.applied()).toHaveLength(1)
})

test('the page opens with its server hung or stopped, takes writes, logs out, and catches up', async ({
  page,
  context,
  server,
}) => {
  await page.evaluate(() => navigator.serviceWorker.ready)
  await rename(one, 'Before')
  await shows(two, SEEDED.with(1, 'Before: synced'))
  server.hang()
  await page.reload()
  await shows(one, SEEDED.with(1, 'Before: synced'))
  await server.stop()
  await page.reload()
  await expect(page.getByText('No answer')).toBeVisible()
  await shows(one, SEEDED.with(1, 'Before: synced'))
  await rename(one, 'During')
  await shows(two, SEEDED.with(1, 'During: unsent'))

  await press(two, 'Log out')
  await press(two, 'Keep and log out')
  await expect(one.getByText('Logged out.')).toBeVisible()
  await eventually(() => context.cookies()).toEqual([])
  await shows(two, [])
  await press(two, 'Fox')
  await hasPending(two, 1)
  await shows(two, [])

  await server.start()
  await shows(two, SEEDED.with(1, 'During: synced'))
  expect(await server.applied()).toHaveLength(2)
})

test('nothing overflows a phone', async ({ page }) => {
  await page.setViewportSize({ width: 320, height: 640 })
  for (const frame of page.frames()) {
    await eventually(() => frame.evaluate(() => document.documentElement.scrollWidth - innerWidth)).toBeLessThanOrEqual(
      0,
    )
  }
})

test('with every tab closed, the service worker sends when the switch goes back', async ({ page, server }) => {
  await page.evaluate(async () => void (await navigator.serviceWorker.ready))
  await page.getByLabel('Offline').check()
  await rename(one, 'Pack in a tunnel')
  await hasPending(two, 1)
  for (const name of ['Close Tab 1', 'Close Tab 2']) await press(page, name)
  expect(await server.applied()).toEqual([])
  await page.getByLabel('Offline').uncheck()
  await expect(page.locator('.requests .sender')).toHaveText(/^from the service worker/)
  await page.screenshot({ path: test.info().outputPath('worker.png') })
  await page.getByRole('button', { name: 'Reopen' }).first().click()
  await shows(one, SEEDED.with(1, 'Pack in a tunnel: synced'))
})
