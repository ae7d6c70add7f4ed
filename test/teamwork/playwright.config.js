import { defineConfig } from '@playwright/test'
import shared from '../e2e/playwright.config.js'

export default defineConfig({
  ...shared,
  globalSetup: '../e2e/harness/setup.js',
  outputDir: '../../test-results/teamwork',
  expect: { timeout: 15_000 },
})
