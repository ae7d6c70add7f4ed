/** Yields to the page. A hidden tab's timers can take a minute, so this is a message. */
export function nextTask(): Promise<void> {
  const { port1, port2 } = new MessageChannel()
  port2.postMessage(null)
  return new Promise((resolve) => {
    port1.onmessage = (): void => resolve(port1.close())
  })
}
