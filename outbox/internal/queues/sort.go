package queues

// Sort is a radix sort, for whole ledgers: in wasm a call for each comparison would freeze the page.
func Sort[T any](entries []*T, order func(*T) uint64) []*T {
	var differing uint64
	for _, e := range entries {
		differing |= order(e) ^ order(entries[0])
	}
	spare := make([]*T, len(entries))
	for shift := 0; differing>>shift != 0; shift += 8 {
		var starts [257]int
		for _, e := range entries {
			starts[order(e)>>shift&255+1]++
		}
		for digit := range 256 {
			starts[digit+1] += starts[digit]
		}
		for _, e := range entries {
			at := &starts[order(e)>>shift&255]
			spare[*at] = e
			*at++
		}
		entries, spare = spare, entries
	}
	return entries
}
