// What all tabs of this browser share, and know without the server.

export interface Settings {
  user: string | null
  offline: boolean
  /** Changes when a server switch does, so that tabs try again without waiting out their cool-down. */
  switchedAt: number
}

const KEY = 'sample-settings'
const listeners = new Set<() => void>()

export function settings(): Settings {
  return { user: 'Fox', offline: false, switchedAt: 0, ...JSON.parse(localStorage.getItem(KEY) ?? '{}') }
}

export function changeSettings(changes: Partial<Settings>): void {
  localStorage.setItem(KEY, JSON.stringify({ ...settings(), ...changes }))
  for (const listener of listeners) listener()
}

/** Calls the listener when any tab changes the named setting. */
export function watchSetting(name: keyof Settings, listener: () => void): () => void {
  let seen = settings()[name]
  const check = (): void => {
    if (settings()[name] === seen) return
    seen = settings()[name]
    listener()
  }
  listeners.add(check)
  return () => listeners.delete(check)
}

addEventListener('storage', () => {
  for (const listener of listeners) listener()
})
