//go:build acceptance

package parity

const live = true
