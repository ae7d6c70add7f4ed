package listing

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/slot"
)

// A RowState sums up the stored Entries that write to a row.
type RowState string

// The RowStates.
const (
	StateSaved   RowState = "saved"
	StateSending RowState = "sending"
	StateFailed  RowState = "failed"
	StateSynced  RowState = "synced"
)

// StateOf costs the same however many Entries there are.
func StateOf(l *ledger.Ledger, row model.RowID) RowState {
	switch first := l.First(slot.Row(row)); {
	case l.First(slot.Failed(row)) != nil:
		return StateFailed
	case first == nil:
		return StateSynced
	case first.Flight != nil && first.Flight.Flying:
		return StateSending
	}
	return StateSaved
}

// WatchedRows finds out which of some rows may have another RowState. The zero value is ready to use.
type WatchedRows struct {
	isTouched map[model.RowID]bool // has each row that is watched
	touched   []model.RowID
}

// Watch starts or stops following a row.
func (w *WatchedRows) Watch(row model.RowID, on bool) {
	if w.isTouched == nil {
		w.isTouched = map[model.RowID]bool{}
	}
	if on {
		w.isTouched[row] = false
	} else {
		delete(w.isTouched, row)
	}
}

func (w *WatchedRows) touch(writes []model.Write) {
	for i := 0; i < len(writes) && len(w.isTouched) > 0; i++ {
		row := writes[i].RowID
		if touched, watched := w.isTouched[row]; watched && !touched {
			w.isTouched[row] = true
			w.touched = append(w.touched, row)
		}
	}
}

// TakeTouched returns the rows whose Entries have changed since its last call.
func (w *WatchedRows) TakeTouched() (rows []model.RowID) {
	rows, w.touched = w.touched, nil
	for _, row := range rows {
		if w.isTouched[row] {
			w.isTouched[row] = false
		}
	}
	return rows
}
