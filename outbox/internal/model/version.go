package model

import (
	"cmp"
	"strings"
)

// CompareVersions orders two stamps, or returns 0 if either is missing. Numbers
// compare as numbers, also where a server sends them as text.
func CompareVersions(a, b string) int {
	if a == "" || b == "" {
		return 0
	}
	x, isNumber := decimalOf(a)
	y, isAlsoNumber := decimalOf(b)
	if !isNumber || !isAlsoNumber {
		return strings.Compare(a, b)
	}
	return cmp.Or(cmp.Compare(x.sign, y.sign),
		x.sign*cmp.Or(cmp.Compare(len(x.whole), len(y.whole)), strings.Compare(x.whole, y.whole), strings.Compare(x.fraction, y.fraction)))
}

// A decimal keeps its digits, because a float would round a 64-bit stamp.
type decimal struct {
	sign            int
	whole, fraction string
}

func decimalOf(text string) (d decimal, ok bool) {
	digits, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	d = decimal{1, strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")}
	if negative {
		d.sign = -1
	}
	return d, strings.Trim(whole+fraction, "0123456789") == ""
}
