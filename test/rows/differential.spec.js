// The same random reads, server changes and failures, on an unwrapped collection and on the subject. Once the source
// has answered, the subject must show the same rows, statuses and errors, with its unsent writes on top.
// Replay one seed: ROWS_SEED=2 make test-rows ARGS="-g 'same as unwrapped: limits'"
import { KINDS } from './differential/kinds.js'
import { Run } from './differential/run.js'
import { STEPS } from './differential/steps.js'
import { test } from './support/fixtures.js'

const SEEDS = process.env.ROWS_SEED?.split(',') ?? [1, 2, 3]

async function play(run, open, story) {
  await run.start(open)
  story.push(`open ${JSON.stringify(run.views[0])}`)
  await run.compare()
  for (const name of run.shuffle(run.kind.steps)) {
    // A step that throws is left in the story by its name.
    story.push(name)
    const told = await STEPS[name](run)
    story.pop()
    if (!told) continue
    story.push(told)
    await run.compare()
  }
  await run.tab.close()
}

for (const [name, kind] of Object.entries(KINDS)) {
  test(`same as unwrapped: ${name}`, async ({ server, open, wrapped }) => {
    for (const seed of SEEDS) {
      const story = []
      await play(new Run({ kind, seed, server, wrapped }), open, story).catch((error) => {
        const steps = story.map((step, at) => `  ${at}. ${step}`).join('\n')
        throw new Error(`ROWS_SEED=${seed}\n${steps}\n\n${error.message}`)
      })
    }
  })
}
