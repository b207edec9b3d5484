package schemas

import (
	"testing"
	"time"
)

func hour(n int) time.Time { return time.Date(2025, 1, 1, n, 0, 0, 0, time.UTC) }

func hours(from, to int) Span { return Span{hour(from), hour(to)} }

func TestJoinedSpansCoverBothInEitherOrder(t *testing.T) {
	for _, c := range []struct{ one, other, want Span }{
		{Span{}, Span{}, Span{}},
		{Span{}, hours(2, 3), hours(2, 3)},
		{hours(1, 2), hours(4, 5), hours(1, 5)},
		{hours(1, 3), hours(2, 4), hours(1, 4)},
		{hours(1, 5), hours(2, 3), hours(1, 5)},
	} {
		if got, back := c.one.Join(c.other), c.other.Join(c.one); got != c.want || back != c.want {
			t.Errorf("%v and %v give %v, and the other way %v", c.one, c.other, got, back)
		}
	}
}

func TestASpanHasItsEndsAndAZeroSpanHasNothing(t *testing.T) {
	for at, want := range map[int]bool{1: false, 2: true, 3: true, 4: true, 5: false} {
		if hours(2, 4).Has(hour(at)) != want || (Span{}).Has(hour(at)) {
			t.Errorf("hour %d lies from 2 to 4: want %v", at, want)
		}
	}
}
