// The rows for photos. Each is measured once, and gives its figures as text.
import { range, sleep } from './page/shared.js'

const MB = 1_000_000
const UPLINK = 400_000 / 8

export function files(rig, figure) {
  async function open() {
    const tab = await rig.tab('ours')
    await tab.run('openPhotos')
    return tab
  }

  async function slowLink() {
    const tab = await open()
    await tab.run('takePhotos', { count: 2, size: 2 * MB })
    const session = await tab.page.context().newCDPSession(tab.page)
    await session.send('Network.enable')
    const link = { offline: false, latency: 100, downloadThroughput: -1, uploadThroughput: UPLINK }
    await session.send('Network.emulateNetworkConditions', link)
    rig.uploads.length = 0
    const { all, small } = await tab.run('sendPhotos')
    const ratio = all / 1000 / ((2 * 2 * MB) / UPLINK)
    return `${figure(ratio)}x the link's own time, in ${rig.uploads.length} requests; a small write meanwhile takes ${figure(small)} ms`
  }

  async function memory(kind) {
    const tabs = await Promise.all(range(3, open))
    const measure = async () => {
      // Blobs and buffers are freed some time after the collection that finds them.
      for (const _ of range(3, () => {})) await Promise.all([...tabs.map((tab) => tab.megabytes()), sleep(1000)])
      return [await rig.residentMegabytes(), ...(await Promise.all(tabs.map((tab) => tab.megabytes())))]
    }
    const before = await measure()
    await tabs[0].run('takePhotos', { count: 200, size: 3 * MB, kind })
    for (const tab of tabs) await tab.run('untilPending', { count: 200 })
    const [all, ...each] = (await measure()).map((megabytes, at) => figure(megabytes - before[at]))
    return `${each.join(', ')} MB more in the tabs; ${all} MB in the whole browser`
  }

  async function roundTrip(kind) {
    const tab = await open()
    const longest = await tab.longestTask('photosRoundTrip', { count: 200, size: 3 * MB, kind })
    return `${figure((await tab.result()) / (600 * MB))}x their size written; the longest task takes ${figure(longest)} ms`
  }

  async function caption(kind) {
    const tab = await open()
    await tab.run('takePhotos', { count: 1, size: 3 * MB, kind })
    return `${figure((await tab.run('editCaption')) / 1000)} KB written`
  }

  return [
    { name: 'Two 2 MB photos at 400 kbit/s', measure: slowLink },
    ...['Blob', 'ArrayBuffer'].flatMap((kind) => [
      { name: `200 photos of 3 MB as ${kind}s, waiting in three tabs`, measure: () => memory(kind) },
      { name: `200 photos of 3 MB as ${kind}s, saved, compacted and drained`, measure: () => roundTrip(kind) },
      { name: `A caption edit on a row with a 3 MB photo as ${kind}`, measure: () => caption(kind) },
    ]),
  ]
}
