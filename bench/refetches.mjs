import { sleep } from './page/shared.js'

const TABS = 8

/** What writes cost the server in reads. */
export function refetches(rig) {
  async function measure() {
    const tabs = []
    while (tabs.length < TABS) {
      tabs.push(await rig.tab('ours'))
      await tabs.at(-1).run('openList')
    }
    await tabs[0].run('deleteTen')
    await sleep(1000)
    const counts = await Promise.all(tabs.map((tab) => tab.run('fetches')))
    return `${counts.reduce((sum, count) => sum + count)} lists fetched`
  }
  return [{ name: 'Ten deletes, with eight tabs open', measure }]
}
