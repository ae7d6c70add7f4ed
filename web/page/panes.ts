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

export function closeLeader(): string | undefined {
  const frame = document.querySelector('iframe[data-leads]')
  if (!frame) return 'No tab on this page leads just now.'
  frame.remove()
  return undefined
}

/** Types into the first todo of the last open tab, a key at a time. */
export async function typeInTodo(text: string): Promise<string | undefined> {
  const page = [...document.querySelectorAll('iframe')].at(-1)?.contentDocument
  const input = page?.querySelector<HTMLInputElement>('main:not([hidden]) .todo .text')
  if (!input) return 'Open a tab that has a todo first.'
  // Keeps the title short when the tour is taken again.
  let typed = input.value.replace(text, '')
  for (const key of text) {
    if (!input.isConnected) break
    typed += key
    input.value = typed
    input.dispatchEvent(new Event('input'))
    await new Promise((resolve) => setTimeout(resolve, 35))
  }
  return undefined
}
