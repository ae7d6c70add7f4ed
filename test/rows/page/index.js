// The harness's page, and two more globals: `single` for tests of one collection, and `pair` for the differential test.
import '../../e2e/harness/app.js'
import * as pair from './pair.js'
import * as single from './single.js'

Object.assign(globalThis, { pair, single })
