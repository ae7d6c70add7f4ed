import { defineConfig } from '@playwright/test'

export default defineConfig({
  globalSetup: './setup.js',
  outputDir: '../../test-results/inspections',
  workers: 1,
  reporter: 'list',
  timeout: 300_000,
  expect: { timeout: 40_000 },
  use: {
    actionTimeout: 40_000,
    launchOptions: { executablePath: process.env.CHROMIUM, args: ['--disable-background-networking'] },
  },
})
