package fake

import "github.com/wasm-outbox/wasm-outbox/outbox"

// A Method is one of outbox.Store's.
type Method string

// The Methods that can fail.
const (
	Claim   Method = "Claim"
	Read    Method = "Read"
	Append  Method = "Append"
	Compact Method = "Compact"
	Drop    Method = "Drop"
	Reset   Method = "Reset"

	ReadParts Method = "ReadParts"
	DropParts Method = "DropParts"
)

// A Call is on its way to the store.
type Call struct {
	Method Method
	// Records are those that it would store.
	Records []outbox.Record
	run     func() (outbox.Tail, error)
}

// Run lets the Call through.
func (c Call) Run() (outbox.Tail, error) { return c.run() }

// store passes each call by its Page's Intercept.
type store struct{ page *Page }

func (s store) real() outbox.Store { return s.page.browser.Stores.Open(s.page.Config.User) }

func (s store) change(method Method, records []outbox.Record, run func() error) error {
	_, err := s.page.Intercept(Call{method, records, func() (outbox.Tail, error) { return outbox.Tail{}, run() }})
	return err
}

func (s store) Claim() error { return s.change(Claim, nil, s.real().Claim) }

func (s store) Read(after uint64) (outbox.Tail, error) {
	return s.page.Intercept(Call{Read, nil, func() (outbox.Tail, error) { return s.real().Read(after) }})
}

func (s store) Append(life outbox.Life, after uint64, record outbox.Record) (outbox.Tail, error) {
	for _, part := range record.Parts {
		s.page.browser.PartNames = append(s.page.browser.PartNames, part.Name)
	}
	return s.page.Intercept(Call{Append, []outbox.Record{record}, func() (outbox.Tail, error) { return s.real().Append(life, after, record) }})
}

func (s store) Compact(life outbox.Life, through uint64, pages []outbox.Record) error {
	return s.change(Compact, pages, func() error { return s.real().Compact(life, through, pages) })
}

func (s store) Drop(life outbox.Life, addresses []outbox.Address) error {
	return s.change(Drop, nil, func() error { return s.real().Drop(life, addresses) })
}

func (s store) ReadParts(names []string) (parts []outbox.Part, err error) {
	err = s.change(ReadParts, nil, func() (err error) {
		parts, err = s.real().ReadParts(names)
		return err
	})
	return parts, err
}

func (s store) DropParts(life outbox.Life, names []string) error {
	return s.change(DropParts, nil, func() error { return s.real().DropParts(life, names) })
}

func (s store) Reset(life outbox.Life, after uint64) (outbox.Tail, error) {
	return s.page.Intercept(Call{Reset, nil, func() (outbox.Tail, error) { return s.real().Reset(life, after) }})
}

func (s store) Disconnect() { s.page.Disconnects++ }
