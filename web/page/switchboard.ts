// The server's panel: its switches, and the requests that it got.
import { find, fromTemplate, keyedList, type View } from './dom.js'
import { changeSettings, settings, watchSetting } from './settings.js'

interface LoggedRequest {
  number: number
  at: number
  tab: string
  method: string
  path: string
  body: string
  key: string
  status: number
  replayed: boolean
  lost: boolean
}

interface Switchboard {
  switches: Record<string, boolean>
  /** Whose requests these are. */
  user: string
  requests: LoggedRequest[]
}

const POLL_INTERVAL = 400
const TIMEOUT = 5000

function idOf({ number, key }: LoggedRequest): string {
  return `${number} ${key}`
}

function requestView(): View<LoggedRequest> {
  const element = fromTemplate('request')
  let shown = false
  return {
    element,
    show({ tab, method, path, body, key, status, replayed, lost }) {
      if (shown) return
      shown = true
      const outcome = replayed ? 'replayed' : status < 300 ? 'applied' : 'refused'
      element.classList.add(outcome)
      find('.line', element).textContent = `${method} ${path}`
      find('.outcome', element).textContent = `${status} ${outcome}${lost ? ', reply lost' : ''}`
      find('.body', element).textContent = body
      find('.sender', element).textContent =
        `${tab && `from ${tab === 'worker' ? 'the service worker' : `Tab ${tab}`} · `}key ${key.replace('"', '').slice(0, 8)}`
    },
  }
}

/** Keeps the panel up to date, and tells `arrived` when the user's requests came. */
export function watchSwitchboard(arrived: (times: number[]) => void): void {
  const inputs = [...document.querySelectorAll<HTMLInputElement>('.server .switch input')]
  const showRequests = keyedList(find('.requests'), idOf, requestView)
  let queue = Promise.resolve()
  let changing = 0

  const show = (board: Switchboard | undefined): void => {
    find('.server .badge').textContent = board ? '' : 'No answer'
    for (const input of inputs) input.disabled = !board
    if (!board) return
    if (!changing) for (const input of inputs) input.checked = !!board.switches[input.name]
    // Offline, the server has not heard that another user has signed in.
    const requests = board.user === settings().user ? board.requests : []
    arrived(requests.map(({ at }) => at))
    showRequests(requests.toReversed())
  }
  // One call at a time, so that an older answer never follows a newer.
  const call = (init?: RequestInit): Promise<void> => {
    queue = queue.then(() =>
      fetch('/api/switchboard', { ...init, signal: AbortSignal.timeout(TIMEOUT) })
        .then((response) => response.json())
        .then(show, () => show(undefined)),
    )
    return queue
  }
  const poll = async (): Promise<void> => {
    if (!document.hidden) await call()
    setTimeout(poll, POLL_INTERVAL)
  }

  for (const input of inputs) {
    input.addEventListener('change', async () => {
      changing++
      await call({ method: 'PATCH', body: JSON.stringify({ [input.name]: input.checked }) })
      changing--
      changeSettings({ switchedAt: Date.now() })
    })
  }
  watchSetting('user', () => showRequests([]))
  poll()
}
