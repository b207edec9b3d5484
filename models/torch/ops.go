package torch

import "github.com/sugarme/gotch/libtch"

// Operations mean what they do in PyTorch, broadcasting and negative dimensions included.

func unary(op func(*handle, handle), a *Tensor) *Tensor {
	return result(func(out *handle) { op(out, a.handle()) })
}

func binary(op func(*handle, handle, handle), a, b *Tensor) *Tensor {
	return result(func(out *handle) { op(out, a.handle(), b.handle()) })
}

func ternary(op func(*handle, handle, handle, handle), a, b, c *Tensor) *Tensor {
	return result(func(out *handle) { op(out, a.handle(), b.handle(), c.handle()) })
}

func withScalar(op func(*handle, handle, libtch.Cscalar), a *Tensor, value float64) *Tensor {
	scalar := libtch.AtsFloat(value)
	defer libtch.AtsFree(scalar)
	return result(func(out *handle) { op(out, a.handle(), scalar) })
}

// Add is t + u.
func (t *Tensor) Add(u *Tensor) *Tensor { return binary(libtch.AtgAdd, t, u) }

// Sub is t - u.
func (t *Tensor) Sub(u *Tensor) *Tensor { return binary(libtch.AtgSub, t, u) }

// Mul is t * u, element by element.
func (t *Tensor) Mul(u *Tensor) *Tensor { return binary(libtch.AtgMul, t, u) }

// Div is t / u, element by element.
func (t *Tensor) Div(u *Tensor) *Tensor { return binary(libtch.AtgDiv, t, u) }

// Min is the smaller of t and u, element by element.
func (t *Tensor) Min(u *Tensor) *Tensor { return binary(libtch.AtgMinimum, t, u) }

// Max is the larger of t and u, element by element.
func (t *Tensor) Max(u *Tensor) *Tensor { return binary(libtch.AtgMaximum, t, u) }

// Scale is t * factor.
func (t *Tensor) Scale(factor float64) *Tensor { return withScalar(libtch.AtgMulScalar, t, factor) }

// Offset is t + n. Integers stay integers.
func (t *Tensor) Offset(n int) *Tensor {
	scalar := libtch.AtsInt(int64(n))
	defer libtch.AtsFree(scalar)
	return result(func(out *handle) { libtch.AtgAddScalar(out, t.handle(), scalar) })
}

// Below is true where t < limit.
func (t *Tensor) Below(limit float64) *Tensor { return withScalar(libtch.AtgLt, t, limit) }

// Equals is true where t is the value.
func (t *Tensor) Equals(value float64) *Tensor { return withScalar(libtch.AtgEq, t, value) }

// AtMost is true where t ≤ u.
func (t *Tensor) AtMost(u *Tensor) *Tensor { return binary(libtch.AtgLeTensor, t, u) }

// Or is true where t or u is.
func (t *Tensor) Or(u *Tensor) *Tensor { return binary(libtch.AtgLogicalOr, t, u) }

// Not is true where t is not.
func (t *Tensor) Not() *Tensor { return unary(libtch.AtgLogicalNot, t) }

// MaskedFill is t with the value where the condition holds.
func (t *Tensor) MaskedFill(condition *Tensor, value float64) *Tensor {
	fill := func(out *handle, t handle, value libtch.Cscalar) {
		libtch.AtgMaskedFill(out, t, condition.handle(), value)
	}
	return withScalar(fill, t, value)
}

// Clamp limits t to the range from low to high.
func (t *Tensor) Clamp(low, high float64) *Tensor {
	floor := libtch.AtsFloat(low)
	defer libtch.AtsFree(floor)
	clamp := func(out *handle, t handle, ceiling libtch.Cscalar) { libtch.AtgClamp(out, t, floor, ceiling) }
	return withScalar(clamp, t, high)
}

// Where takes yes where the condition holds, and no elsewhere.
func Where(condition, yes, no *Tensor) *Tensor {
	return ternary(libtch.AtgWhereSelf, condition, yes, no)
}

// Exp is e to the power t.
func (t *Tensor) Exp() *Tensor { return unary(libtch.AtgExp, t) }

// Pow is t to the power.
func (t *Tensor) Pow(power float64) *Tensor { return withScalar(libtch.AtgPowTensorScalar, t, power) }

// Abs is the absolute value.
func (t *Tensor) Abs() *Tensor { return unary(libtch.AtgAbs, t) }

// Cos is the cosine.
func (t *Tensor) Cos() *Tensor { return unary(libtch.AtgCos, t) }

// Sin is the sine.
func (t *Tensor) Sin() *Tensor { return unary(libtch.AtgSin, t) }

// Tanh is the hyperbolic tangent.
func (t *Tensor) Tanh() *Tensor { return unary(libtch.AtgTanh, t) }

// ReLU is max(t, 0).
func (t *Tensor) ReLU() *Tensor { return unary(libtch.AtgRelu, t) }

// Sigmoid is 1 / (1 + exp(-t)).
func (t *Tensor) Sigmoid() *Tensor { return unary(libtch.AtgSigmoid, t) }

// Softplus is log(1 + exp(t)).
func (t *Tensor) Softplus() *Tensor { return unary(libtch.AtgSoftplus, t) }

// Detach is t, cut off from the gradient.
func (t *Tensor) Detach() *Tensor { return unary(libtch.AtgDetach, t) }

// To converts the element type. It copies nothing if the type is the same.
func (t *Tensor) To(dtype DType) *Tensor {
	return result(func(out *handle) { libtch.AtgTotype(out, t.handle(), int32(dtype)) })
}

// MatMul is the matrix product over the last two dimensions.
func (t *Tensor) MatMul(u *Tensor) *Tensor { return binary(libtch.AtgMatmul, t, u) }

// Dot is the sum of t * u over all elements.
func (t *Tensor) Dot(u *Tensor) *Tensor { return binary(libtch.AtgDot, t.Reshape(-1), u.Reshape(-1)) }

// Sum adds all elements.
func (t *Tensor) Sum() *Tensor {
	return result(func(out *handle) { libtch.AtgSum(out, t.handle(), sameType) })
}

// SumOver adds along a dimension, which disappears.
func (t *Tensor) SumOver(dim int) *Tensor {
	return result(func(out *handle) { libtch.AtgSumDimIntlist(out, t.handle(), []int64{int64(dim)}, 1, 0, sameType) })
}

// MaxOver takes the largest along a dimension, which disappears.
func (t *Tensor) MaxOver(dim int) *Tensor {
	return result(func(out *handle) { libtch.AtgAmax(out, t.handle(), []int64{int64(dim)}, 1, 0) })
}

// CumSum gives running totals along the last dimension.
func (t *Tensor) CumSum() *Tensor {
	return result(func(out *handle) { libtch.AtgCumsum(out, t.handle(), -1, sameType) })
}

// Softmax normalises the last dimension.
func (t *Tensor) Softmax() *Tensor {
	return result(func(out *handle) { libtch.AtgSoftmax(out, t.handle(), -1, sameType) })
}

// LogSoftmax is the logarithm of Softmax, computed stably.
func (t *Tensor) LogSoftmax() *Tensor {
	return result(func(out *handle) { libtch.AtgLogSoftmax(out, t.handle(), -1, sameType) })
}

// LayerNorm standardises the last dimension, then scales and shifts it.
func (t *Tensor) LayerNorm(weight, bias *Tensor, epsilon float64) *Tensor {
	return result(func(out *handle) {
		libtch.AtgLayerNorm(out, t.handle(), int64s(weight.Shape()), 1, weight.c, bias.handle(), epsilon, 0)
	})
}
