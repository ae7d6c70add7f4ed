import { bundle } from './bundle.js'

export default async function setup() {
  await Promise.all([bundle(0), bundle(1)])
}
