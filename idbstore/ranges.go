//go:build js && wasm

package idbstore

import (
	"syscall/js"

	"github.com/wasm-outbox/wasm-outbox/internal/page"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// The browser decodes a request's whole result at the first look, so a long log
// is asked for in ranges, and looked at over several tasks.
const (
	// A record holds one write or a thousand, so a short log is divided too.
	leastRanges     = 32
	recordsPerRange = 200
)

// divideLog returns ranges that cover every record between them, whatever is stored
// by the time that they are read. Each page of a snapshot has one to itself.
func (s *session) divideLog(db js.Value) (ranges []js.Value, err error) {
	var request js.Value
	if err := <-s.data.begin(db, readOnly, func(tx js.Value) js.Value {
		request = log(tx).Call("getAllKeys", recordsAfter(0))
		return request
	}); err != nil {
		return nil, err
	}
	keys, after := request.Get("result"), 0.0
	count := keys.Length()
	for at := 0; at < count-1; {
		last := keys.Index(at).Float()
		ranges, after = append(ranges, keyRanges.Call("bound", after, last, true)), last
		if at++; addressOf(last).Page == 0 {
			at += min(count/leastRanges, recordsPerRange-1)
		}
	}
	return append(ranges, recordsAfter(after)), nil
}

func (s *session) unpackRanges(requests []js.Value) (records []outbox.Record, err error) {
	var pacer page.Pacer
	for _, request := range requests {
		pacer.Step()
		if err := errorOf(request); err != nil {
			return nil, s.data.explain(err)
		}
		records = append(records, s.unpackAll(request)...)
	}
	return records, nil
}
