import react from '@vitejs/plugin-react'
import { defineConfig } from 'vite'
import { createApi } from './server/api.ts'

export default defineConfig({
  plugins: [react(), { name: 'api', configureServer: (server) => void server.middlewares.use(createApi('todos.db')) }],
})
