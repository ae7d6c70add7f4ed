// The rewrite is the app's own need. Nothing here is for the Outbox.
export default { rewrites: async () => [{ source: '/api/:path*', destination: `${process.env.API}/api/:path*` }] }
