import { defineConfig } from '@playwright/test'
import e2e from '../e2e/playwright.config.js'

export default defineConfig({
  ...e2e,
  globalSetup: undefined,
  projects: undefined,
  outputDir: '../../test-results/sample',
})
