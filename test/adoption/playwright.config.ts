import { defineConfig } from '@playwright/test'

export default defineConfig({
  outputDir: '../../test-results/adoption',
  workers: 1,
  reporter: 'list',
  timeout: 300_000,
  expect: { timeout: 60_000 },
  use: {
    actionTimeout: 60_000,
    launchOptions: { executablePath: process.env.CHROMIUM, args: ['--disable-background-networking'] },
  },
})
