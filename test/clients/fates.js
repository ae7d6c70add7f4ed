// A write's fate is what became of its first try: 'delivered', 'failed' with the status if there was one, or the reason
// that the Outbox is blocked. It takes one write at a time, since `blocked` is shared.

/** Gives the page `fateOf(write)`. */
export function watchFates(tab) {
  return tab.evaluate(() => {
    const settled = async (write) => {
      const outcome = await app.outcome(write)
      return outcome === 'delivered' ? outcome : `failed ${outcome.cause?.status ?? ''}`.trim()
    }
    globalThis.fateOf = (write) =>
      new Promise((resolve) => {
        const look = ({ blocked }) => blocked && resolve(blocked)
        const stop = outbox.subscribe(look)
        look(outbox.status)
        settled(write).then(resolve).finally(stop)
      })
  })
}
