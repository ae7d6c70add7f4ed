package outbox

// do runs work on the Tab's loop.
func (t *Tab) do(work func()) { t.loop.Do(work, t.step) }

// Batch makes the calls inside it count as one, so that they share a commit and an Update.
func (t *Tab) Batch(calls func()) { t.do(calls) }
