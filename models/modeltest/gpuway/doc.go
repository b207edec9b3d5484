// Package gpuway has only tests. They hold the way that a GPU takes through the models to the
// CPU's kernels, and bound what makes a GPU slow: waits, operations and attention's work.
//
// They run on a CPU that imitates a GPU, or on the device that REASK_TEST_DEVICE names.
package gpuway
