const SITES = {
  'Harbour warehouse': {
    address: 'Quay 4, East Dock',
    findings: [
      ['Fire door does not close', 'high', 'The closer has come off its bracket.'],
      ['Roof leaks over bay 3', 'high', 'Water pools beside the charging point.'],
      ['Handrail is loose on the mezzanine', 'medium'],
      ['Exit sign is unlit', 'medium'],
      ['Racking upright is dented', 'high'],
      ['Floor markings are worn', 'low'],
      ['Extinguisher is past its date', 'medium'],
      ['Dock leveller squeals', 'low'],
      ['Gutter is blocked', 'low'],
      ['Cable trails across the walkway', 'medium'],
      ['First aid kit is short of dressings', 'low'],
      ['Yard gate does not latch', 'low'],
    ],
  },
  'Riverside pump house': {
    address: 'Weir Lane',
    findings: [
      ['Coupling guard is missing', 'high'],
      ['Pressure gauge is fogged', 'low'],
    ],
  },
  'Hilltop substation': { address: 'Beacon Road', findings: [['Fence is rusted through', 'medium']] },
}

const DAY = 24 * 60 * 60 * 1000

migrate((app) => {
  function create(collection, fields) {
    const record = new Record(app.findCollectionByNameOrId(collection))
    record.load(fields)
    app.save(record)
    return record
  }

  for (const email of ['north@example.com', 'south@example.com']) create('users', { email, password: 'demo-password' })

  let count = 0
  for (const [name, { address, findings }] of Object.entries(SITES)) {
    const site = create('sites', { name, address }).id
    for (const [title, severity, notes] of findings) {
      count++
      const status = count % 4 ? 'open' : 'fixed'
      const notedAt = Date.now() - count * DAY
      create('findings', { site, title, severity, notes, status, tag: `T-${100 + count}`, notedAt })
    }
  }
})
