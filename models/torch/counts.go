package torch

// Counts tallies what takes a device's time. Unlike times, they are the same on every machine, so tests can bound them.
type Counts struct {
	Operations int // that Go called for; a backward pass and a replayed graph are none
	Waits      int // for the device, to read a result
	Packed     int // weight matrices that were cast and laid out for Linear

	// Work is the floating-point operations of all matrix products, with those of their
	// backward passes. It leaves out padding, and attention to a cache.
	Work float64
	// Scores is the pairs of a query and a key that libtorch's attention goes over, masked ones included.
	Scores int
}

// Counted is what the tensor thread has done since it was last set to zero.
var Counted Counts
