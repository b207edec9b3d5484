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

// SetSqrt is t = √u.
func (t *Tensor) SetSqrt(u *Tensor) { binary(libtch.AtgSqrtOut, t, u) }

// ScaleBy is t *= factor.
func (t *Tensor) ScaleBy(factor float64) { withScalar(libtch.AtgMulScalar_, t, factor) }

// ShiftBy is t += value.
func (t *Tensor) ShiftBy(value float64) { withScalar(libtch.AtgAddScalar_, t, value) }

// AddProduct is t += a * b.
func (t *Tensor) AddProduct(a, b *Tensor) { ternary(libtch.AtgAddcmul_, t, a, b) }

// AddQuotient is t += a / b.
func (t *Tensor) AddQuotient(a, b *Tensor) { ternary(libtch.AtgAddcdiv_, t, a, b) }

// MoveTowards is t += share * (u - t).
func (t *Tensor) MoveTowards(u *Tensor, share float64) {
	withScalar(func(out *handle, t handle, share libtch.Cscalar) { libtch.AtgLerp_(out, t, u.handle(), share) }, t, share)
}
