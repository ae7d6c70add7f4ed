// Each feature at two sizes. Ten times the work may cost twelve times the time and memory.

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
    return measured(tab, tab.result())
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
    ['A parent-and-child import with temp ids', 1000, run('import')],
    ['Inserts, memory store', 1000, run('memoryInserts')],
    ['Inserts, SQLite store', 1000, run('sqliteInserts', sqlite.tabOptions)],
    ['Updates in batches from a follower, 5 tabs', 300, withTabs(5)],
    ['Updates in batches from a follower, 20 tabs', 300, withTabs(20)],
    ['A refetch in which 1% of the rows changed', 5000, run('refetch')],
    ['Listing `entries`', 2000, run('entries')],
    ['`reset()`', 2000, run('reset')],
    ['Cold start', 5000, coldStart],
  ].map(([name, size, measure]) => ({ name, size, measure }))
}
