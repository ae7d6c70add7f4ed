import { defineConfig } from '@playwright/test'
import shared from '../e2e/playwright.config.js'

export default defineConfig({
  ...shared,
  globalSetup: './setup.js',
  outputDir: '../../test-results/clients',
  projects: [{ name: 'clients' }],
})
