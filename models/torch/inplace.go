package torch

import (
	"slices"

	"github.com/sugarme/gotch/libtch"
)

// These overwrite their receiver. They are for optimisers, caches and the state
// of a decoder, outside Record.

// Set is t = u.
func (t *Tensor) Set(u *Tensor) {
	libtch.AtCopy_(t.handle(), u.handle())
	check()
}

// SetAt writes u to the listed indices of a dimension.
func (t *Tensor) SetAt(dim int, indices, u *Tensor) {
	result(func(out *handle) { libtch.AtgIndexCopy_(out, t.handle(), int64(dim), indices.handle(), u.handle()) })
}

// Become makes t another name for u. It stays in its own scope, and so keeps u alive beyond that of u.
func (t *Tensor) Become(u *Tensor) {
	refuseInReplay("move a tensor")
	old := t.handle()
	t.c = libtch.AtShallowClone(u.handle())
	libtch.AtFree(old)
}

// Assign is t = u, whatever their shapes. If they agree, t stays where it is in memory, as a Replay needs.
func (t *Tensor) Assign(u *Tensor) {
	if slices.Equal(t.Shape(), u.Shape()) {
		t.Set(u)
	} else {
		t.Become(u.Clone())
	}
}

// Fill sets every element to value.
func (t *Tensor) Fill(value float64) { withScalar(libtch.AtgFill_, t, value) }

// ScaleBy is t *= factor.
func (t *Tensor) ScaleBy(factor float64) { withScalar(libtch.AtgMulScalar_, t, factor) }
