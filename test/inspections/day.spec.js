import { createHash } from 'node:crypto'
import { expect } from '@playwright/test'
import { test } from './device.js'

const HARBOUR = 'Harbour warehouse'
/** The least that PocketBase allows. */
const SHORT_TOKEN_SECONDS = 10
/** More than the system's buffers take in, so that a stalled upload stops half-way. */
const LARGE_PHOTO = 12_000_000

const digest = (bytes) => createHash('sha256').update(bytes).digest('hex')
const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort()

async function contentsOf(pocketbase) {
  const [sites, findings, photos] = await Promise.all(
    ['sites', 'findings', 'photos'].map((name) => pocketbase.rows(name)),
  )
  const byId = new Map([...sites, ...findings].map((row) => [row.id, row]))
  return {
    sites: sites.map(({ name }) => name),
    findings: findings.map(({ site, title, tag, severity, status, notes }) => {
      return { site: byId.get(site).name, title, tag, severity, status, notes }
    }),
    photos: await Promise.all(
      photos.map(async (photo) => [byId.get(photo.finding).title, digest(await pocketbase.bytesOf(photo))]),
    ),
  }
}

test('two devices go through a day offline, and every first reply is lost', async ({ pocketbase, north, south }) => {
  const before = await contentsOf(pocketbase)
  const photos = []
  async function photograph(device, title, padding) {
    photos.push([title, digest(await device.addPhoto(padding))])
  }

  await test.step('both sign in, and load a list page by page', async () => {
    await Promise.all([north.open(), south.open()])
    await south.signIn({ password: 'wrong' })
    await expect(south.page.getByRole('alert')).toHaveText('The email or the password is wrong.')
    await south.look('sign-in')
    await north.look('sign-in')
    await south.signIn()
    await south.visit(HARBOUR)
    await expect(south.items('Findings')).toHaveCount(8)
    await south.look('site')
    await south.context.setOffline(true)

    await pocketbase.setTokenSeconds(SHORT_TOKEN_SECONDS)
    await north.signIn()
    const firstPage = north.page.waitForResponse(/findings\/records/)
    await north.visit(HARBOUR)
    expect((await (await firstPage).json()).items.length).toBeLessThan(12)
    await north.press('Show older findings')
    await expect(north.badges('Findings')).toHaveText(Array(12).fill('Synced'))
    await north.context.setOffline(true)
    await pocketbase.setTokenSeconds(3600)
  })

  await test.step('north edits, deletes and undoes with no network', async () => {
    await north.visit(HARBOUR, 'Fire door')
    await north.submit('Edit', { Notes: 'Wedged open.', Severity: 'medium', Status: 'fixed' })
    await north.visit(HARBOUR, 'Roof leaks')
    await north.submit('Edit', { Severity: 'low' })
    await north.visit(HARBOUR, 'Exit sign')
    await north.submit('Edit', { Notes: 'Still dark.' })
    await north.visit(HARBOUR, 'Floor markings')
    await north.press('Delete')

    await north.visit(HARBOUR, 'Handrail')
    await north.press('Delete')
    await expect(north.status).toHaveText('Offline · 5 to send')
    await expect(north.items('Findings', 'Handrail')).toHaveCount(0)
    await north.look('undo')
    await north.press('Undo')
    await expect(north.badges('Findings', 'Handrail')).toHaveText('Synced')
    await expect(north.badges('Findings', 'Roof leaks')).toHaveText('Saved here')
  })

  await test.step('a row made offline has an address, which opens offline', async () => {
    await north.visit()
    await north.submit('New site', { Name: 'Quarry 採石場', Address: 'Top Road' })
    await expect(north.badges('Sites', 'Quarry')).toHaveText('Saved here')
    await north.look('sites')
    await north.visit('Quarry')
    await north.submit('New finding', { Title: 'Belt is frayed', Tag: 'T-200', Notes: 'Two\nplaces 🔧' })
    await photograph(north, 'Belt is frayed')
    await expect(north.badges('Photos')).toHaveText(['Saved here'])

    await north.page.reload()
    await expect(north.page.getByRole('heading', { level: 1 })).toHaveText('Belt is frayed')
    await expect(north.items('Photos').getByRole('img')).toHaveJSProperty('naturalWidth', 360)
    await north.look('finding')
    await north.visit(HARBOUR)
    await north.press('Show older findings')
    await expect(north.items('Findings')).toHaveCount(11)
  })

  await test.step('south works on the same findings, and is back first', async () => {
    await south.visit(HARBOUR, 'Fire door')
    await south.submit('Edit', { Notes: 'A new closer is ordered.', Severity: 'low' })
    await south.visit(HARBOUR, 'Roof leaks')
    await south.submit('Edit', { Title: 'Roof leaks over bays 3 and 4' })
    await south.visit(HARBOUR, 'Exit sign')
    await south.press('Delete')
    await south.submit('New finding', { Title: 'Ladder is bent', Tag: 'T-200' })
    await expect(south.status).toHaveText('Offline · 4 to send')
    await south.context.setOffline(false)
    await expect(south.status).toHaveText('All sent')
  })

  await test.step('an upload shows its progress', async () => {
    const resume = south.link.stall()
    await photograph(south, 'Ladder is bent', LARGE_PHOTO)
    const progress = south.page.getByRole('progressbar')
    await expect.poll(() => progress.evaluate(({ position }) => position > 0 && position < 1)).toBe(true)
    await expect(south.badges('Photos')).toHaveText(['Sending'])
    await south.look('upload')
    resume()
    await expect(south.badges('Photos')).toHaveText(['Synced'])
    await expect(south.items('Photos').getByRole('img')).toHaveAttribute('src', /\/api\/files\//)
    await expect(south.items('Photos').getByRole('img')).toHaveJSProperty('naturalWidth', 480)
  })

  await test.step("north's token has expired: nothing goes as a guest, and the rows stay", async () => {
    const token = await north.token()
    await expect.poll(() => pocketbase.accepts(token), { intervals: [200] }).toBe(false)
    await north.context.setOffline(false)
    await expect(north.page.getByText('Your session has expired')).toBeVisible()
    await expect(north.status).toHaveText('Sign in · 7 to send')
    await expect(north.items('Findings')).toHaveCount(11)
    await north.status.click()
    await north.look('expired')
    expect(north.link.writes).toEqual([])
    await north.signIn({ isKnown: true })
    await expect(north.status).toHaveText('Needs you')
    await expect(north.items('Needs you')).toHaveCount(3)
    await expect(north.badges('Findings', 'Fire door')).toHaveText('Needs you')
    await expect(north.badges('Findings', 'Roof leaks over bays 3 and 4')).toHaveText('Synced')
    await north.look('failures')
  })

  await test.step('north settles the conflicts', async () => {
    await north.press('Resolve', north.items('Needs you', 'Fire door'))
    await expect(north.dialog.locator('legend')).toHaveText(['Severity', 'Notes'])
    await north.dialog.getByRole('radio', { name: 'Yours medium' }).check()
    await north.dialog.getByRole('radio', { name: 'Theirs A new closer is ordered.' }).check()
    await north.look('conflict')
    await north.press('Keep these')

    await north.press('Resolve', north.items('Needs you', 'Exit sign'))
    await north.look('deleted')
    await north.press('Keep it')
  })

  await test.step('north corrects the refused finding, and its photo follows', async () => {
    await north.press('Correct', north.items('Needs you', 'Belt is frayed'))
    await expect(north.dialog.getByLabel('Notes')).toHaveValue('Two\nplaces 🔧')
    await expect(north.dialog.getByLabel('Tag')).toHaveAccessibleDescription('Value must be unique.')
    await north.look('correction')
    await north.fill({ Tag: 'T-201' })
    await north.press('Save')
    await expect(north.status).toHaveText('All sent')
  })

  await test.step('south closes the app with no network, and the service worker sends what is left', async () => {
    await south.context.setOffline(true)
    await south.visit(HARBOUR)
    await south.submit('New finding', { Title: 'Skylight is cracked', Severity: 'high' })
    await photograph(south, 'Skylight is cracked')
    await expect(south.badges('Photos')).toHaveText(['Saved here'])
    await south.page.close()
    const sentByTab = south.link.writes.length
    await south.context.setOffline(false)
    await expect
      .poll(() => south.link.writes.slice(sentByTab).map(({ status }) => status))
      .toEqual([200, 400, 200, 400])
  })

  await test.step('both devices show the same', async () => {
    await south.open()
    await north.page.reload()
    for (const device of [north, south]) {
      await device.visit(HARBOUR)
      await expect(device.items('Findings').first()).toContainText('Skylight is cracked')
      await device.press('Show older findings')
      await expect(device.badges('Findings')).toHaveText(Array(13).fill('Synced'))
      await expect(device.status).toHaveText('All sent')
    }
    await expect(south.items('Findings')).toHaveText(await north.items('Findings').allTextContents())
  })

  await test.step('a sign-out takes the rows off the device', async () => {
    await north.context.setOffline(true)
    await north.press('Sign out')
    await expect(north.page.getByLabel('Email')).toBeVisible()
    await north.context.route('**/records?*', (route) => route.abort())
    await north.context.setOffline(false)
    await north.signIn()
    await north.visit()
    await expect(north.page.getByText('No sites on this device.')).toBeVisible()
  })

  await test.step('PocketBase has each write once', async () => {
    const edits = {
      'T-101': { severity: 'medium', status: 'fixed', notes: 'A new closer is ordered.' },
      'T-102': { title: 'Roof leaks over bays 3 and 4', severity: 'low' },
      'T-104': { notes: 'Still dark.' },
    }
    const blank = { site: HARBOUR, title: '', tag: '', severity: 'medium', status: 'open', notes: '' }
    const findings = [
      ...before.findings.filter(({ tag }) => tag !== 'T-106').map((finding) => ({ ...finding, ...edits[finding.tag] })),
      { ...blank, title: 'Ladder is bent', tag: 'T-200' },
      { ...blank, title: 'Belt is frayed', tag: 'T-201', site: 'Quarry 採石場', notes: 'Two\nplaces 🔧' },
      { ...blank, title: 'Skylight is cracked', severity: 'high' },
    ]
    const after = await contentsOf(pocketbase)
    expect(sorted(after.sites)).toEqual(sorted([...before.sites, 'Quarry 採石場']))
    expect(sorted(after.findings)).toEqual(sorted(findings))
    expect(sorted(after.photos)).toEqual(sorted(photos))

    for (const { link } of [north, south]) {
      const appliedUnheard = link.writes.filter(({ isLost, status }) => isLost && status < 300)
      expect(new Set(appliedUnheard.map(({ line }) => line.split(' ')[0]))).toEqual(
        new Set(['POST', 'PATCH', 'DELETE']),
      )
    }
  })
})
