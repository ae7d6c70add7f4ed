import { execFileSync } from 'node:child_process'
import puppeteer from 'puppeteer-core'

export async function launch(options) {
  const browser = await puppeteer.launch({ timeout: 120_000, ...options })
  return {
    async newTab() {
      const page = await browser.newPage()
      page.setDefaultTimeout(120_000)
      return page
    },
    quit: () => browser.close(),
  }
}

export function launchFirefox() {
  const executablePath = execFileSync('which', [process.env.FIREFOX ?? 'firefox-esr'], { encoding: 'utf8' }).trim()
  return launch({ browser: 'firefox', executablePath })
}
