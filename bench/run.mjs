// Prints the figures as Markdown. ONLY picks rows by a pattern, and RUNS is the least number of runs in a median.
import { cpus } from 'node:os'
import { comparisons } from './comparisons.mjs'
import { files } from './files.mjs'
import { inbox } from './inbox.mjs'
import { median } from './page/shared.js'
import { refetches } from './refetches.mjs'
import { startRig } from './rig.mjs'
import { scaling } from './scaling.mjs'
import { sqliteTabs } from './sqlite.mjs'

const RUNS = Number(process.env.RUNS ?? 3)
/** A measurement that takes this long varies little, and is made once. */
const LONG_MS = 3000
/** Quick work varies most, so it gets up to five times the runs, while they take less than this. */
const EXTRA_RUNS_MS = 6000
const chosen = ({ name }) => new RegExp(process.env.ONLY ?? '', 'i').test(name)
const figure = (number) => number.toLocaleString('en', { maximumSignificantDigits: 3 })
const printRow = (...cells) => console.log(`| ${cells.join(' | ')} |`)

function printHead(...cells) {
  console.log()
  printRow(...cells)
  printRow(...cells.map(() => '---'))
}

/** Takes turns, so that a slow spell of the machine falls on all alike. */
async function sample(measures, runs) {
  const samples = measures.map(() => [])
  let extraUntil
  for (let run = 0; run < (runs ?? RUNS) || (!runs && run < 5 * RUNS && performance.now() < extraUntil); run++) {
    for (const [at, measure] of measures.entries()) {
      const [first] = samples[at]
      if (!((first?.time ?? first) > LONG_MS)) samples[at].push(await rig.isolated(measure))
    }
    extraUntil ??= performance.now() + EXTRA_RUNS_MS
  }
  return samples
}

const rig = await startRig()
const sqlite = sqliteTabs(rig)
try {
  console.log(
    `Chromium ${rig.version}, ${cpus().length} cores of ${cpus()[0].model}, medians of ${RUNS} to ${5 * RUNS}`,
  )
  printHead('Work', 'wasm-outbox', 'Beside', 'Ratio')
  for (const { name, unit = 'ms', runs, ours, ...rivals } of comparisons(rig, sqlite).filter(chosen)) {
    const [own, ...others] = (await sample([ours, ...Object.values(rivals)], runs)).map(median)
    const gain = Math.min(...others.filter((_, at) => !Object.keys(rivals)[at].startsWith('floor'))) / own
    const beside = Object.keys(rivals).map((rival, at) => `${rival}: ${figure(others[at])} ${unit}`)
    const ratio = gain < 1 ? `${figure(1 / gain)}x as much` : `${figure(gain)}x faster`
    printRow(name, `${figure(own)} ${unit}`, beside.join('; '), beside.length ? ratio : '')
  }
  printHead('Work', 'Sizes', 'Time (ms)', 'Growth', 'Memory (MB)', 'Growth')
  for (const { name, size, measure } of scaling(rig, sqlite).filter(chosen)) {
    const samples = await sample([() => measure(size), () => measure(size * 10)], RUNS)
    const cells = ['time', 'memory'].flatMap((what) => {
      const [small, large] = samples.map((runs) => median(runs.map((run) => run[what])))
      return !small ? ['', ''] : [`${figure(small)}; ${figure(large)}`, `${figure(large / small)}x`]
    })
    printRow(name, `${figure(size)}; ${figure(size * 10)}`, ...cells)
  }
  printHead('Work', 'Result')
  for (const { name, measure } of [...refetches(rig), ...inbox(rig, figure), ...files(rig, figure)].filter(chosen))
    printRow(name, await rig.isolated(measure))
  console.log(`\nThis took ${Math.round(performance.now() / 1000)} s.`)
} finally {
  await sqlite.stop()
  await rig.stop()
}
