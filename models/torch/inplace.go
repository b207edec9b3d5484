package torch

import "github.com/sugarme/gotch/libtch"

// These overwrite their receiver and allocate nothing. They are for optimisers
// and caches, outside Record.

// Set is t = u.
func (t *Tensor) Set(u *Tensor) {
	libtch.AtCopy_(t.handle(), u.handle())
	check()
}

// Fill sets every element to value.
func (t *Tensor) Fill(value float64) { withScalar(libtch.AtgFill_, t, value) }

// ScaleBy is t *= factor.
func (t *Tensor) ScaleBy(factor float64) { withScalar(libtch.AtgMulScalar_, t, factor) }
