import { defineConfig } from '@playwright/test'
import shared from '../e2e/playwright.config.js'
import { SITE } from './setup.js'

export default defineConfig({
  ...shared,
  globalSetup: './setup.js',
  outputDir: '../../test-results/rows',
  workers: 2,
  expect: { timeout: 15_000 },
  use: { ...shared.use, tanstack: SITE },
  projects: [
    { name: 'wrapped', use: { wrapped: true } },
    // Plain TanStack DB must pass, which shows that a test asks for nothing more than it gives. That runs none of our code.
    process.env.ALL_SPECS && { name: 'unwrapped', use: { wrapped: false }, grepInvert: /@wrapped-only/ },
  ].filter(Boolean),
})
