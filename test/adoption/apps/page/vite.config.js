// The proxy is the app's own need. Nothing here is for the Outbox.
export default { cacheDir: 'node_modules/.vite', server: { host: '127.0.0.1', proxy: { '/api': process.env.API } } }
