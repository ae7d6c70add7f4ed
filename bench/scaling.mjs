// Each feature at two sizes, to see that ten times the work costs about ten times as much.

export function scaling(rig, sqlite) {
  const measured = async (tab, time) => ({ time: await time, memory: await tab.megabytes() })
  const run = (name, tabOptions) => async (size) => {
    const tab = await rig.tab('ours', await tabOptions?.())
    return measured(tab, tab.run(name, { size }))
  }

  async function coldStart(rows) {
    const first = await rig.tab('ours')
    await first.run('fill', { rows })
    await first.page.close()
    const tab = await rig.tab('ours', { job: ['coldStart', { rows }] })
    return { time: await tab.result() }
  }

  async function inWorker(size) {
    const tab = await rig.tab('ours')
    await tab.run('leaveUnsent', { size })
    return { time: await tab.timeSync() }
  }

  async function hooks(size) {
    const tab = await rig.tab('hooks')
    return measured(tab, tab.run('hooks', { size }))
  }

  async function conflicts(size) {
    const tab = await rig.tab('ours')
    return measured(tab, tab.run('conflicts', { size, merge: true }))
  }

  const withTabs = (count) => async (size) => {
    let tab
    for (let opened = 0; opened < count; opened++) {
      tab = await rig.tab('ours')
      await tab.run('idle', { rows: size, online: true, batch: 100 })
    }
    return measured(tab, tab.run('deliverInOpenTab', { writes: size }))
  }

  return [
    ['Inserts, saved and delivered', 1000, run('inserts')],
    ['Deletes', 1000, run('deletes')],
    ['Inserts through `onBatch`', 1000, run('batches')],
    ['10 KB rows', 300, run('largeRows')],
    ['Rows with a 10 KB Blob', 100, run('blobs')],
    ['Actions, in 100 Lanes', 1000, run('actions')],
    ['A chain in which each row is the next one’s parent', 200, run('chain')],
    ['Inserts with temp ids, in order', 200, run('tempIds')],
    ['A parent-and-child import with temp ids', 300, run('import')],
    ['Conflicts, merged and delivered', 300, conflicts],
    ['Inserts saved with no wasm, which then comes and delivers them', 1000, run('inbox')],
    ['Inserts delivered by a service worker', 1000, inWorker],
    ['React badges, from mounting until all say synced', 500, hooks],
    ['Subsets of 200 rows, loaded and stored one after another', 4000, run('storeSubsets')],
    ['Inserts, SQLite store', 1000, run('sqliteInserts', sqlite.tabOptions)],
    ['Updates in batches from a follower, 20 tabs', 300, withTabs(20)],
    ['A refetch in which 1% of the rows changed', 5000, run('refetch')],
    ['Listing `entries`', 2000, run('entries')],
    ['`reset()`', 2000, run('reset')],
    ['Cold start', 5000, coldStart],
  ].map(([name, size, measure]) => ({ name, size, measure }))
}
