package outbox

type messageKind uint8

const (
	messageLook    messageKind = iota // the log has grown
	messageClaimed                    // a user has become the current one; heard by all users
	messageAsk                        // does the leader live? It may lack the sender's handlers
	messageAnswer
	messageYield // the leader invites a tab to take the lock
)

// A message is a hint to other tabs. It carries no user's data.
type message struct {
	kind     messageKind
	user     uint64
	from, to ID
	version  uint64
	handlers []Handler
}

func (m *message) code(c *codec) {
	number(c, &m.kind, uint64(messageYield))
	c.uint(&m.user)
	c.id(&m.from)
	c.id(&m.to)
	c.uint(&m.version)
	for i := range sized(c, &m.handlers) {
		h := &m.handlers[i]
		c.string(&h.Collection)
		c.string(&h.Action)
		c.flags(&h.Insert, &h.Update, &h.Delete, &h.Checks)
		c.int(&h.BatchSize)
	}
}

func readMessage(data []byte) (m message, ok bool) {
	c := codec{reading: true, in: string(data)}
	m.code(&c)
	return m, !c.broken
}

func (t *Tab) userHash() uint64 { return hash(hashSeed, t.config.User) }

func (t *Tab) ring(m message) {
	m.user, m.from = t.userHash(), t.id
	var c codec
	m.code(&c)
	t.env.Doorbell.Ring(c.out)
}
