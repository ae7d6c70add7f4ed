// The heavy tests of `make test-limits`, under a cap on time and on the JavaScript heap.
import base from '../e2e/playwright.config.js'

export default {
  ...base,
  globalSetup: '../e2e/harness/setup.js',
  outputDir: '../../test-results/limits',
  workers: 1,
  timeout: 600_000,
  use: { launchOptions: { ...base.use.launchOptions, args: ['--js-flags=--max-old-space-size=2048'] } },
  projects: base.projects.slice(0, 1),
}
