package source

import (
	"math"
)

// A stamp places a source's change in the log, with no clock: each commit made before the change has a Seq of at most at.
// That is known only once the log has been read again. Until then the change counts as later than all.
type stamp struct{ at uint64 }

const unstamped = math.MaxUint64

// isAfter tells whether the change may have come after a commit. A nil stamp is before all.
func (s *stamp) isAfter(seq uint64) bool { return s != nil && s.at >= seq }

type stamps struct {
	next    *stamp // for changes since the last read began
	reading []*stamp
}

func (s *stamps) now() *stamp {
	if s.next == nil {
		s.next = &stamp{unstamped}
	}
	return s.next
}

// WantsRead tells whether changes wait for a read of the log.
func (s *Sources) WantsRead() bool { return s.stamps.next != nil }

// ReadBegan and ReadEnded frame each read of the log. position leaves out what the same call appended.
func (s *Sources) ReadBegan() {
	if s.WantsRead() {
		s.stamps = stamps{reading: append(s.stamps.reading, s.stamps.next)}
	}
}

func (s *Sources) ReadEnded(position uint64) {
	for _, stamp := range s.stamps.reading {
		stamp.at = position
	}
	s.stamps.reading = nil
}
