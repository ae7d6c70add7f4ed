import { join } from 'node:path'
import { audit, writesIn } from './chaos/audit.js'
import { Browser } from './chaos/browser.js'
import { seeded } from './chaos/random.js'
import { makeWrites, Plan } from './chaos/writes.js'
import { expect, setOffline, test } from './fixtures.js'

const WRITES = Number(process.env.CHAOS_WRITES ?? 300)
const SEED = process.env.CHAOS_SEED ?? `${Date.now()}`
const TABS = 5
const BURST = WRITES > 2000 ? 50 : 25
const FAULTS = ['close', 'crash', 'pause', 'reload', 'closeAll', 'kill']
const NETWORKS = ['up', 'up', 'losing replies', 'offline']

test(`five tabs and a service worker lose none of ${WRITES} writes, and send none twice`, async ({
  server,
  folder,
  launchOptions,
}) => {
  test.setTimeout(300_000 + WRITES * 200)
  console.log(`CHAOS_SEED=${SEED}`)
  const below = seeded(SEED)
  const plan = new Plan(below)
  let countSave = () => {}
  const saved = (number) => {
    plan.writes[number].saved = true
    countSave()
  }
  // The whole browser, and not the headless shell that the other specs use: it is what users crash and kill.
  const whole = { ...launchOptions, executablePath: process.env.CHROMIUM }
  const browser = new Browser({ profile: join(folder, 'profile'), launchOptions: whole, server, tabCount: TABS, saved })

  async function setNetwork(network) {
    await browser.restore()
    await server.setSwitches({ loseReplies: network === 'losing replies' })
    await setOffline(browser.tabs[0], network === 'offline')
    // Ends the cool-down of an earlier round.
    await browser.tabs[0].evaluate(() => void sample.outbox.flush())
  }

  /** All tabs write at once, and the fault strikes while they do: more often than not, at the leader. */
  async function round(fault) {
    const leader = (await browser.statuses()).findIndex(({ leader }) => leader)
    const [anyTab, spareLeader] = [below(TABS), !below(3)]
    const victim = leader < 0 || spareLeader ? anyTab : leader
    let savesLeft = 1 + below(BURST * 3)
    const isTime = new Promise((resolve) => {
      countSave = () => --savesLeft || resolve()
    })
    const bursts = plan.round(TABS, BURST).map((writes, index) => {
      const tab = browser.tabs[index]
      return tab.evaluate(makeWrites, writes).catch((error) => {
        if (!browser.harmed.has(tab)) throw error
      })
    })
    const strike = () => browser[fault](browser.tabs[victim], Promise.allSettled(bursts.toSpliced(victim, 1)))
    await Promise.all([...bursts, isTime.then(strike)])
    if (fault === 'closeAll') await browser.leaveToWorker(1 + below(BURST), !below(2))
  }

  try {
    let rounds = 0
    for (; plan.savedCount < WRITES || rounds % FAULTS.length; rounds++) {
      const fault = FAULTS[rounds % FAULTS.length]
      // The worker heeds only the switch of the page around the tabs, so it finds all that they have saved.
      await setNetwork(fault === 'closeAll' ? 'offline' : NETWORKS[below(NETWORKS.length)])
      await round(fault)
    }
    await setNetwork('up')
    const drained = expect.objectContaining({ pending: 0, inFlight: 0 })
    await expect.poll(() => browser.statuses(), { timeout: 60_000 + WRITES * 50 }).toEqual(Array(TABS).fill(drained))
    expect(await browser.tabs[0].evaluate(() => sample.outbox.entries.toArrayWhenReady())).toEqual([])

    const arrived = writesIn(await server.read('applied'), plan.writes, await server.read('lists'))
    expect(audit(plan.writes, arrived)).toEqual([])
    expect(browser.errors).toEqual([])
    expect(browser.workerRequests).toBeGreaterThan(0)

    const summaryOf = (todos) => todos.map(({ id, listId, title, done }) => `${id} ${listId} ${title} ${done}`).sort()
    const stored = summaryOf(await server.read('todos'))
    for (const tab of browser.tabs) {
      await expect.poll(async () => summaryOf(await tab.evaluate(() => sample.todos.toArray))).toEqual(stored)
    }

    // The audit can fail: it notices a record with one write missing, or one repeated.
    const lone = arrived.find(({ alone, saved }) => alone && saved)
    expect(audit(plan.writes, arrived.toSpliced(arrived.indexOf(lone), 1))).toEqual([
      `Write ${lone.number} was saved, and lost.`,
    ])
    expect(audit(plan.writes, [...arrived, lone])).toEqual([`Write ${lone.number} was applied twice.`])

    console.log(
      `${plan.savedCount} writes saved, and applied in ${arrived.length} requests.`,
      `${rounds / FAULTS.length} of each fault: ${FAULTS.join(', ')}. Pauses: ${JSON.stringify(browser.pauses)}.`,
      `The worker made ${browser.workerRequests} requests.`,
    )
  } finally {
    await browser.quit()
  }
})
