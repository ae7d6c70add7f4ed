/** Go has given up on a read by then. One that hangs must not hold up the next. */
const PATIENCE = 30_000

export function inTime<T>(work: Promise<T>, milliseconds: number = PATIENCE): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(reject, milliseconds)
    work.then(resolve, reject).finally(() => clearTimeout(timer))
  })
}
