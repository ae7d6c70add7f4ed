// The tabs that are shown side by side. Each is a frame with an Outbox of its own, just as a browser tab is.
import { find, fromTemplate } from './dom.js'

/** Takes the first name that no other page of this browser has. */
async function claimName(): Promise<string> {
  for (let number = 1; ; number++) {
    const claimed = await new Promise((resolve) => {
      navigator.locks.request(`sample-tab-${number}`, { ifAvailable: true }, (lock) => {
        resolve(!!lock)
        return lock && new Promise(() => {})
      })
    })
    if (claimed) return `${number}`
  }
}

export async function addPane(): Promise<void> {
  const name = await claimName()
  const pane = fromTemplate('pane')
  const close = find('.close', pane)
  const reopen = find('.reopen', pane)
  const open = (): void => {
    const frame = document.createElement('iframe')
    pane.append(Object.assign(frame, { title: `Tab ${name}`, src: `/tab.html?name=${name}` }))
  }
  find('h2', pane).textContent = `Tab ${name}`
  close.ariaLabel = `Close Tab ${name}`
  close.addEventListener('click', () => {
    find('iframe', pane).remove()
    reopen.focus({ preventScroll: true })
  })
  reopen.addEventListener('click', () => {
    open()
    close.focus({ preventScroll: true })
  })
  open()
  find('.panes').append(pane)
}

export function reopenPanes(): void {
  for (const reopen of document.querySelectorAll<HTMLElement>('.pane:not(:has(iframe)) .reopen')) reopen.click()
}

export function closeLeader(): string | undefined {
  const frame = document.querySelector('iframe[data-leads]')
  if (!frame) return 'No tab on this page leads just now.'
  frame.remove()
  return undefined
}

/** Forty keys. The number is new for each tour: edits that end where they began would need no request. */
function nextEnding(title: string): string {
  const maps = Number(/([2-8]) maps$/.exec(title)?.[1] ?? 1) + 1
  return ` a tent, a torch, woolly hats and ${maps} maps`
}

function pause(): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, 35))
}

/** Types into the first todo of the last tab that shows one, a key at a time. */
export async function typeInTodo(): Promise<string | undefined> {
  const titleIn = (frame?: HTMLIFrameElement): HTMLInputElement | null | undefined =>
    frame?.contentDocument?.querySelector('main:not([hidden]) .todo .text')
  const frame = [...document.querySelectorAll('iframe')].findLast(titleIn)
  const input = titleIn(frame)
  if (!frame || !input) return 'Open a tab that has a todo first.'
  let typed = input.value.replace(/ a tent,.*/, '')
  for (const key of nextEnding(input.value)) {
    if (!frame.isConnected || !input.isConnected) return 'The todo went away. Take this step again.'
    typed += key
    input.value = typed
    input.dispatchEvent(new Event('input'))
    await pause()
  }
  // The next step may close this tab.
  while (frame.isConnected && frame.hasAttribute('data-saving')) await pause()
  return undefined
}
