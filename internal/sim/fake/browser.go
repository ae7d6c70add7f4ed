// Package fake runs real Tabs in a pretend browser: on one goroutine, by a
// clock that the test moves, with pages that can hang and crash.
package fake

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wasm-outbox/wasm-outbox/memstore"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// A Browser holds what its Pages share: time, chance, stores, locks and the Doorbell.
type Browser struct {
	Clock
	Rand   *rand.Rand
	Stores *memstore.Users
	// Latency is asked for each hop to or from the store, the lock or the Doorbell.
	Latency func() time.Duration
	// DropsMessage is asked for each Doorbell message and each listener.
	DropsMessage func() bool
	// BeforeTask runs before each task of a Page, and may hang or crash it.
	BeforeTask func(*Page)

	// PartNames are those that any Page has tried to store.
	PartNames []string

	pages []*Page
	locks map[string]*lock
}

// NewBrowser returns a Browser in which every hop takes a millisecond and nothing is lost.
func NewBrowser(seed uint64) *Browser {
	return &Browser{
		Rand:         rand.New(rand.NewPCG(seed, 0)),
		Stores:       &memstore.Users{},
		Latency:      func() time.Duration { return time.Millisecond },
		DropsMessage: func() bool { return false },
		BeforeTask:   func(*Page) {},
		locks:        map[string]*lock{},
	}
}

// NewID returns the next ID of the Browser's seed.
func (b *Browser) NewID() (id outbox.ID) {
	binary.BigEndian.PutUint64(id[:], b.Rand.Uint64())
	binary.BigEndian.PutUint64(id[8:], b.Rand.Uint64())
	return id
}

// Broadcast rings the Doorbell of every Page but the sender, which may be nil.
func (b *Browser) Broadcast(sender *Page, message []byte) {
	for _, p := range b.pages {
		if p != sender && p.heard != nil && !b.DropsMessage() {
			p.After(b.Latency(), func() {
				if p.heard != nil {
					p.heard(message)
				}
			})
		}
	}
}

// A lock follows Web Locks: first come, first served, and a hung page keeps it.
type lock struct {
	holder  *claim
	waiting []*claim
}

type claim struct {
	page    *Page
	changed func(held bool)
	news    []bool
}

// tell keeps a claim's news in order, however long each hop takes.
func (c *claim) tell(held bool) {
	c.news = append(c.news, held)
	c.page.After(c.page.browser.Latency(), func() {
		held, c.news = c.news[0], c.news[1:]
		c.changed(held)
	})
}

func (l *lock) request(c *claim, steal bool) {
	if !steal {
		l.waiting = append(l.waiting, c)
	} else {
		if l.holder != nil {
			l.holder.tell(false)
		}
		l.holder, l.waiting = nil, slices.Insert(l.waiting, 0, c)
	}
	l.grant()
}

func (l *lock) release(matches func(*claim) bool) {
	l.waiting = slices.DeleteFunc(l.waiting, matches)
	if l.holder != nil && matches(l.holder) {
		l.holder = nil
	}
	l.grant()
}

func (l *lock) grant() {
	if l.holder == nil && len(l.waiting) > 0 {
		l.holder, l.waiting = l.waiting[0], l.waiting[1:]
		l.holder.tell(true)
	}
}
