const SIGNED_IN = '@request.auth.id != ""'

const RULES = {
  listRule: SIGNED_IN,
  viewRule: SIGNED_IN,
  createRule: SIGNED_IN,
  // A version check: an update of a row that has changed since the user saw it gets a 404.
  updateRule: `${SIGNED_IN} && @request.headers.if_match = updated`,
  deleteRule: SIGNED_IN,
}

migrate((app) => {
  function create(name, fields, indexes) {
    const updated = { name: 'updated', type: 'autodate', onCreate: true, onUpdate: true }
    const collection = new Collection({ type: 'base', name, fields: [...fields, updated], indexes, ...RULES })
    app.save(collection)
    return collection
  }

  function parent(name, collection) {
    return { name, type: 'relation', collectionId: collection.id, required: true, cascadeDelete: true }
  }

  const sites = create(
    'sites',
    [
      { name: 'name', type: 'text', required: true, max: 80 },
      { name: 'address', type: 'text', max: 200 },
    ],
    ['CREATE UNIQUE INDEX sites_name ON sites (name)'],
  )

  const findings = create(
    'findings',
    [
      parent('site', sites),
      { name: 'title', type: 'text', required: true, max: 120 },
      { name: 'tag', type: 'text', max: 20 },
      { name: 'severity', type: 'select', required: true, values: ['low', 'medium', 'high'] },
      { name: 'status', type: 'select', required: true, values: ['open', 'fixed'] },
      { name: 'notes', type: 'text' },
      { name: 'notedAt', type: 'number', required: true },
    ],
    [
      "CREATE UNIQUE INDEX findings_tag ON findings (tag) WHERE tag != ''",
      'CREATE INDEX findings_site ON findings (site, notedAt)',
    ],
  )

  const mimeTypes = ['image/jpeg', 'image/png', 'image/webp']
  create(
    'photos',
    [
      parent('finding', findings),
      { name: 'file', type: 'file', required: true, mimeTypes, maxSize: 20 * 1024 * 1024, thumbs: ['480x360'] },
      { name: 'takenAt', type: 'number', required: true },
    ],
    ['CREATE INDEX photos_finding ON photos (finding)'],
  )

  const users = app.findCollectionByNameOrId('users')
  users.createRule = null
  users.authToken.duration = 60 * 60
  users.authAlert.enabled = false
  app.save(users)
})
