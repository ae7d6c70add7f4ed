package election

// Alone is the Lock and the Doorbell of a tab that has no others.
type Alone struct{}

func (Alone) Request(_ bool, changed func(bool)) func() { changed(true); return func() {} }
func (Alone) Listen(func([]byte)) func()                { return func() {} }
func (Alone) Ring([]byte)                               {}
