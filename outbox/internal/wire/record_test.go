package wire_test

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A sample is an operation with a field of each kind.
type sample struct {
	number, hash uint64
	text         string
	yes, no      bool
	value, none  wire.Value
	ids          []wire.ID
	ints         []int
}

func (*sample) Kind() int { return 1 }

func (s *sample) Code(c *wire.Codec) {
	c.Uint(&s.number)
	c.Fixed64(&s.hash)
	c.String(&s.text)
	c.Flags(&s.yes, &s.no)
	c.Value(&s.value)
	c.Value(&s.none)
	c.IDs(&s.ids)
	c.Ints(&s.ints)
}

func newSample(kind int) wire.Operation {
	if kind != 1 {
		return nil
	}
	return &sample{}
}

func sampleRecord() *wire.DecodedRecord {
	return &wire.DecodedRecord{
		Header: wire.Header{Format: wire.Format, Writer: wire.ID{1}, Nonce: 127, Term: 128, Version: 3, Basis: 1 << 40, Time: 1 << 41, Cache: true, LedgerPages: 2},
		Ops: []wire.Operation{
			&sample{number: math.MaxUint64, hash: 1 << 63, text: "naïve\x00", yes: true, value: "row", ids: []wire.ID{{2}, {3}}, ints: []int{0, math.MaxInt32}},
			&sample{},
		},
	}
}

func TestARecordSurvivesARoundTrip(t *testing.T) {
	got, err := wire.Unpack(sampleRecord().Pack(), newSample)
	if err != nil || !reflect.DeepEqual(got, sampleRecord()) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestARecordThatIsCutOrPaddedIsDamaged(t *testing.T) {
	sound := sampleRecord().Pack()
	records := map[string]wire.Record{
		"a byte more":   {Head: append(slices.Clone(sound.Head), 0), Values: sound.Values},
		"a value more":  {Head: sound.Head, Values: []wire.Value{"row", "more"}},
		"a value less":  {Head: sound.Head},
		"another magic": {Head: slices.Concat([]byte("XX"), sound.Head[2:]), Values: sound.Values},
		"format 0":      {Head: slices.Concat([]byte("WO\x00"), sound.Head[3:]), Values: sound.Values},
	}
	for size := range sound.Head {
		records["cut to "+strconv.Itoa(size)] = wire.Record{Head: sound.Head[:size], Values: sound.Values}
	}
	for name, record := range records {
		if _, err := wire.Unpack(record, newSample); err == nil || errors.Is(err, wire.ErrNewerFormat) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAnUnknownOperationIsDamageThatLeavesTheHeader(t *testing.T) {
	got, err := wire.Unpack(sampleRecord().Pack(), func(int) wire.Operation { return nil })
	if err == nil || got.Header != sampleRecord().Header {
		t.Errorf("got %+v, %v", got.Header, err)
	}
}

func TestANewerFormatIsNotDamageWhateverFollows(t *testing.T) {
	if _, err := wire.Unpack(wire.Record{Head: []byte{'W', 'O', wire.Format + 1, 0xff}}, newSample); !errors.Is(err, wire.ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}

func TestADamagedLengthAllocatesNothing(t *testing.T) {
	var ids []wire.ID
	c := wire.Codec{Reading: true, In: "\xff\xff\x3f"}
	c.IDs(&ids)
	if !c.Broken || ids != nil {
		t.Errorf("got %d ids, and Broken is %v", len(ids), c.Broken)
	}
}
