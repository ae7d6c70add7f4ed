// The page around the tabs: the tour, the score and the switches.
import { find, plural } from './dom.js'
import { shareOfflineSwitch } from './offline-switch.js'
import { addPane, closeLeader, reopenPanes, typeInTodo } from './panes.js'
import { countRequests, resetScore, score } from './score.js'
import { changeSettings, settings, watchSetting } from './settings.js'
import { watchSwitchboard } from './switchboard.js'

const offline = find<HTMLInputElement>('[name=offline]')
const steps = [...document.querySelectorAll<HTMLButtonElement>('.tour button')]

function showScore(): void {
  const { edits, requests } = score()
  find('.score .edits').textContent = plural(edits, 'edit')
  find('.score .sent').textContent = plural(requests, 'request')
}

function setOffline(isOn: boolean): void {
  if (isOn && !settings().offline) resetScore()
  changeSettings({ offline: isOn })
  showScore()
}

function showOffline(): void {
  offline.checked = settings().offline
  if (navigator.serviceWorker) shareOfflineSwitch(offline.checked)
}

function showTour(): void {
  const taken = Number(sessionStorage.getItem('steps-taken'))
  for (const [index, step] of steps.entries()) step.ariaCurrent = index === taken ? 'step' : null
  const result = steps[taken - 1]?.dataset.result
  if (result) find('.hint').textContent = result
}

function startTour(): void {
  reopenPanes()
  setOffline(true)
}

/** Each step may return why it could not be taken. */
const tour: (() => unknown)[] = [startTour, typeInTodo, closeLeader, () => setOffline(false)]
let touring = Promise.resolve()

async function takeStep(index: number): Promise<void> {
  const obstacle = await tour[index]?.()
  if (obstacle) {
    find('.hint').textContent = `${obstacle}`
    return
  }
  sessionStorage.setItem('steps-taken', `${index + 1}`)
  showTour()
}

for (const [index, step] of steps.entries()) {
  step.addEventListener('click', () => {
    // A quick click waits for the typing to end.
    touring = touring.then(() => takeStep(index))
  })
}

offline.addEventListener('change', () => setOffline(offline.checked))
watchSetting('offline', showOffline)
addEventListener('storage', showScore)
watchSwitchboard((times) => {
  countRequests(times)
  showScore()
})
showOffline()
showScore()
showTour()

navigator.serviceWorker?.register('/worker.js').catch((error) => console.warn('There is no service worker.', error))

await addPane()
if (!new URLSearchParams(location.search).has('single')) await addPane()
