import { median } from './page/shared.js'

const VISITS = 9

/** The time until a first visit's first write is saved, while the wasm does not come. */
export function inbox(rig, figure) {
  const measureAfter = (delay) => async () => {
    const times = []
    for (let visit = 0; visit < VISITS; visit++) {
      times.push(await rig.isolated(async () => (await rig.tab('ours')).run('firstWrite', { delay })))
    }
    return `${figure(median(times))} ms; at most ${figure(Math.max(...times))} ms`
  }
  return [
    { name: 'A first write with no wasm, in the tick of createOutbox', measure: measureAfter(0) },
    { name: 'A first write with no wasm, half a second later', measure: measureAfter(500) },
  ]
}
