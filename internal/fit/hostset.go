package fit

import (
	"iter"
	"math/bits"
	"slices"
)

// hostSet has a bit for each host of one Model.
type hostSet []uint64

func newHostSet(hosts int) hostSet { return make(hostSet, (hosts+63)/64) }

func (s hostSet) has(h int) bool { return s[h>>6]&(1<<(h&63)) != 0 }
func (s hostSet) add(h int)      { s[h>>6] |= 1 << (h & 63) }
func (s hostSet) remove(h int)   { s[h>>6] &^= 1 << (h & 63) }
func (s hostSet) clone() hostSet { return slices.Clone(s) }

func (s hostSet) set(h int, member bool) {
	if s.remove(h); member {
		s.add(h)
	}
}

// keep, addAll and removeAll change s, and return it.
func (s hostSet) keep(other hostSet) hostSet {
	other = other[:len(s)] // which spares the loop its bounds checks
	for i := range s {
		s[i] &= other[i]
	}
	return s
}

func (s hostSet) addAll(other hostSet) hostSet {
	for i := range s {
		s[i] |= other[i]
	}
	return s
}

func (s hostSet) removeAll(other hostSet) hostSet {
	for i := range s {
		s[i] &^= other[i]
	}
	return s
}

// invert also sets the bits past the last host, so its result is only for keep.
func (s hostSet) invert() hostSet {
	for i := range s {
		s[i] = ^s[i]
	}
	return s
}

func (s hostSet) overlaps(other hostSet) bool {
	for i := range s {
		if s[i]&other[i] != 0 {
			return true
		}
	}
	return false
}

func (s hostSet) empty() bool { return !s.overlaps(s) }

func (s hostSet) count() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

// all yields the hosts in their order.
func (s hostSet) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(i<<6 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// scratch lends the sets that one question needs. A pass asks thousands of questions, and would otherwise spend most of
// its time on collecting them.
type scratch struct {
	sets []hostSet
	lent int
}

// copyOf returns a copy that is good until the next question.
func (s *scratch) copyOf(original hostSet) hostSet {
	if s.lent == len(s.sets) {
		s.sets = append(s.sets, make(hostSet, len(original)))
	}
	s.lent++
	copy(s.sets[s.lent-1], original)
	return s.sets[s.lent-1]
}
