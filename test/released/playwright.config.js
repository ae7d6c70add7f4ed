import e2e from '../e2e/playwright.config.js'

export default {
  ...e2e,
  globalSetup: './setup.js',
  outputDir: '../../test-results/released',
  projects: [e2e.projects[0]],
}
